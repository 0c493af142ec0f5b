openapi: 3.0.3
info: {title: Notes, version: 1.0.0}
components:
  securitySchemes:
    oauth:
      type: oauth2
      flows:
        authorizationCode:
          authorizationUrl: /oauth/authorize
          tokenUrl: /oauth/token
          scopes:
            notes:read: Read your note
            notes:write: Replace your note
paths:
  /api/whoami:
    get:
      operationId: whoami
      summary: Say who is logged in
      security: [{oauth: []}]
      responses:
        "200": {description: The user}
        "401": {description: Nobody is logged in}
  /api/note:
    get:
      operationId: getNote
      summary: Read the user's note
      security: [{oauth: ["notes:read"]}]
      responses:
        "200": {description: The note}
    put:
      operationId: setNote
      summary: Replace the user's note
      security: [{oauth: ["notes:read", "notes:write"]}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {type: string}
      responses:
        "200": {description: The note}
