openapi: 3.1.0
info: {title: Orders, version: 1.0.0}
paths:
  /revenue:
    get:
      operationId: sumRevenue
      summary: Add up the year's orders by product. This takes a while.
      responses:
        "200": {description: The revenue of each product in cents}
  /exports:
    post:
      operationId: startExport
      summary: Export a product's orders of the year as CSV.
      parameters:
        - {name: product, in: query, required: true, schema: {type: string, enum: [chair, lamp, table]}}
      responses:
        "202": {description: The export has begun, and its status is at Location}
  /exports/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      operationId: getExport
      summary: Tell how an export goes.
      responses:
        "202": {description: It is running}
        "303": {description: It is done, and its file is at Location}
    delete:
      operationId: deleteExport
      summary: Stop an export, and remove it.
      responses:
        "204": {description: It is gone}
  /exports/{id}/file:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      operationId: getExportFile
      summary: Get the file of a finished export.
      responses:
        "200":
          description: The orders
          content: {text/csv: {}}
