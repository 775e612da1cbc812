openapi: 3.1.0
info: { title: Greetings, version: "1" }
servers: [{ url: "http://127.0.0.1" }]
paths:
  /greetings/{name}:
    get:
      operationId: greet
      summary: Greets someone.
      parameters: [{ name: name, in: path, required: true, schema: { type: string } }]
      responses: { "200": { description: The greeting. } }
