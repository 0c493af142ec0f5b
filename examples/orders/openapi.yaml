openapi: 3.1.0
info: {title: Orders, version: 1.0.0}
paths:
  /orders:
    get:
      operationId: listOrders
      summary: Orders
      parameters:
        - {name: page, in: query, schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: Eight orders, newest first. The Link header leads to the next page.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Order"}}
  /orders/{orderId}:
    get:
      operationId: getOrder
      summary: An order
      parameters:
        - {name: orderId, in: path, required: true, schema: {type: integer, format: int64}}
      responses:
        "200":
          description: The order, with its address.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Order"}
  /sales:
    get:
      operationId: getSales
      summary: Sales by product, in euros
      parameters:
        - {name: status, in: query, schema: {enum: [paid, shipped, refunded]}}
      responses:
        "200":
          description: The sum for each product.
          content:
            application/json:
              schema: {type: object, additionalProperties: {type: integer}}
components:
  schemas:
    Order:
      type: object
      properties:
        id: {type: integer, format: int64, title: Order}
        product: {type: string}
        status: {enum: [paid, shipped, refunded]}
        placed_on: {type: string, format: date}
        qty: {type: integer, title: Quantity}
        total: {type: integer, title: Total (€), description: With tax and without postage.}
        ship_to: {type: string, title: Address}
