openapi: 3.0.3
info: {title: Stock, version: "1"}
paths:
  /stock/{product}:
    get:
      operationId: get_stock
      summary: How many of a product are in the warehouse.
      parameters:
      - {name: product, in: path, required: true, schema: {type: string, enum: [lamp, desk]}}
      responses:
        "200": {description: The count}
