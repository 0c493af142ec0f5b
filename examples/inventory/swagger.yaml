# As generators write them: no operationIds, a search that declares less than it
# reads, and a PUT of another shape than the GET.
swagger: "2.0"
info: {title: Inventory, version: "1.0"}
basePath: /api
paths:
  /items:
    get:
      summary: Search items
      parameters:
        - {name: q, in: query, type: string}
      responses:
        "200": {description: OK, schema: {type: array, items: {$ref: "#/definitions/Item"}}}
  /items/{id}:
    parameters:
      - {name: id, in: path, required: true, type: integer}
    get:
      summary: Get an item
      responses:
        "200": {description: OK, schema: {$ref: "#/definitions/Item"}}
    put:
      summary: Update an item
      parameters:
        - {name: item, in: body, required: true, schema: {$ref: "#/definitions/ItemUpdate"}}
      responses:
        "200": {description: OK, schema: {$ref: "#/definitions/Item"}}
    delete:
      summary: Delete an item
      responses:
        "204": {description: No Content}
  /journal:
    post:
      summary: Add a journal entry
      parameters:
        - {name: entry, in: body, required: true, schema: {type: object, properties: {text: {type: string}}}}
      responses:
        "204": {description: No Content}
  /users/self/api-keys:
    post:
      summary: Create an API key
      responses:
        "201": {description: Created, schema: {type: object, properties: {token: {type: string}}}}
definitions:
  Item:
    type: object
    properties:
      id: {type: integer, readOnly: true}
      name: {type: string}
      price: {type: number}
      lockCode: {type: string, format: password}
      insured: {type: boolean}
      room: {type: object, properties: {id: {type: integer}, name: {type: string}}}
  ItemUpdate:
    type: object
    required: [name]
    properties:
      name: {type: string}
      price: {type: number}
      lockCode: {type: string, format: password}
      insured: {type: boolean}
      roomId: {type: integer}
