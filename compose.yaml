# The samples, and MCP Inspector signed in to them. See docs/demo.md.
name: throughline

x-sample: &sample
  build:
    context: .
    dockerfile: demo/Dockerfile
    target: samples

services:
  todo-api:
    <<: *sample
    command: [todo-api]
    ports: ["127.0.0.1:5080:5080"]

  book-catalog:
    <<: *sample
    command: [book-catalog]
    ports: ["127.0.0.1:5081:5081"]

  chat-room:
    <<: *sample
    command: [chat-room]
    ports: ["127.0.0.1:5082:5082"]

  booking-notes:
    <<: *sample
    command: [booking-notes]
    ports: ["127.0.0.1:5083:5083"]

  inspector:
    build:
      context: .
      dockerfile: demo/Dockerfile
      target: inspector
    init: true
    # A sample that restarts has a new signing key, so Inspector must sign in again.
    depends_on:
      todo-api: &signs-in-again { condition: service_started, restart: true }
      book-catalog: *signs-in-again
      chat-room: *signs-in-again
    command:
      - sh
      - -c
      - >-
        node sign-in.mjs /tmp/inspector.json
        todo=http://todo-api:5080/mcp
        books=http://book-catalog:5081/books/mcp
        chat=http://chat-room:5082/mcp
        && exec node_modules/.bin/mcp-inspector --web --config /tmp/inspector.json
    environment:
      # A published port arrives on the container's own interface. Inspector can start programs,
      # so keep the ports below on loopback.
      HOST: 0.0.0.0
      DANGEROUSLY_BIND_ALL_INTERFACES: "true"
      MCP_AUTO_OPEN_ENABLED: "false"
    # Its page, the sandbox of views, and the origin of views that ask for one of their own.
    ports: ["127.0.0.1:6274:6274", "127.0.0.1:6275:6275", "127.0.0.1:6278:6278"]
