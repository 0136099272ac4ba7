"""What a viewer shows of a page: its picture, and the rectangles that highlight a quote."""
