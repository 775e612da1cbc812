// Measures the memory that test-server keeps for WebSockets that are idle again. Linux only.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";

export const TARGET_KIB = 512;

/** @type {(message: object) => string} */
const record = (message) => `${JSON.stringify(message)}\x1e`;
const PING = record({ type: 6 });

/** 4 MB of records of 1,000 bytes, and then a call whose result shows that the server has read them all. */
const LARGE_MESSAGE =
  record({ type: 1, target: "Echo", arguments: ["x".repeat(956)] }).repeat(4000) +
  record({ type: 1, invocationId: "1", target: "Echo", arguments: ["all read"] });

/**
 * Every client sends one WebSocket message of 4 MB, all at once, and from then on only pings.
 * Gives the growth of the server's resident memory since before they connected, in KiB for each client.
 * @param {import("./servers.mjs").Server} server Freshly started.
 * @param {number} clients
 */
export async function kibHeldAfterLargeMessage(server, clients) {
  const residentKiB = () => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))?.[1]);
  const before = residentKiB();
  const sockets = await Promise.all(Array.from({ length: clients }, () => sendLargeMessage(server)));
  for (const socket of sockets) socket.send(PING);
  await sleep(2000);
  const after = residentKiB();
  assert.ok(sockets.every((socket) => socket.readyState === WebSocket.OPEN), "the server closed a connection");
  for (const socket of sockets) socket.close();
  return Math.round((after - before) / clients);
}

/**
 * @param {import("./servers.mjs").Server} server
 * @returns {Promise<WebSocket>}
 */
async function sendLargeMessage(server) {
  const socket = new WebSocket(`ws://127.0.0.1:${server.port}/hubs/contract`);
  await once(socket, "open");
  socket.send(record({ protocol: "json", version: 1 }));
  socket.send(LARGE_MESSAGE);
  return new Promise((resolve, reject) => {
    socket.on("message", (data) => String(data).includes("all read") && resolve(socket));
    socket.on("close", () => reject(new Error("the server closed a connection")));
  });
}
