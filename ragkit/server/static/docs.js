// This script starts Swagger UI. It is a file, as the content security policy blocks inline scripts.

SwaggerUIBundle({ url: "openapi.json", dom_id: "#reference", deepLinking: true, validatorUrl: null });
