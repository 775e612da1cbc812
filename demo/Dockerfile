# The images of compose.yaml. The build context is the repository's root.

FROM rust:1-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release \
    --package todo-api --package book-catalog --package chat-room --package booking-notes

FROM node:22-bookworm-slim AS chat-client
WORKDIR /client
COPY examples/chat-room/package.json examples/chat-room/package-lock.json ./
RUN npm ci

FROM debian:bookworm-slim AS samples
COPY --from=build \
    /src/target/release/todo-api \
    /src/target/release/book-catalog \
    /src/target/release/chat-room \
    /src/target/release/booking-notes \
    /usr/local/bin/
COPY --from=chat-client /client/node_modules/@microsoft/signalr/dist/browser/signalr.min.js /usr/local/share/
ENV SIGNALR_CLIENT=/usr/local/share/signalr.min.js
# Inside the container. Compose publishes the ports on loopback only.
ENV HOST=0.0.0.0
USER nobody

FROM node:22-bookworm-slim AS inspector
WORKDIR /demo
COPY demo/package.json demo/package-lock.json ./
RUN npm ci
COPY demo/sign-in.mjs ./
USER node
