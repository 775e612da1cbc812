// Connecting the official SignalR client.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import signalR from "@microsoft/signalr";

const WAIT_MS = 60_000;

/** @typedef {"WebSockets" | "ServerSentEvents" | "LongPolling"} Transport */
/** @typedef {{ method: string, arguments: unknown[] }} Heard */

/**
 * Connects to a hub until the test ends, and records what it sends to the methods in `listen`.
 * @param {import("node:test").TestContext} t
 * @param {string} url
 * @param {{ token?: string, transport?: Transport, listen?: string[] }} [options]
 */
export async function joinHub(t, url, { token, transport = "WebSockets", listen = [] } = {}) {
  const connection = new signalR.HubConnectionBuilder()
    .configureLogging(signalR.LogLevel.None)
    .withUrl(url, { transport: signalR.HttpTransportType[transport], accessTokenFactory: () => token ?? "" })
    .build();
  /** @type {Heard[]} */
  const heard = [];
  for (const method of listen) connection.on(method, (...args) => void heard.push({ method, arguments: args }));
  t.after(() => connection.stop());
  await connection.start();
  return { connection, heard };
}

/**
 * Waits until `check` holds.
 * @param {string} what
 * @param {() => unknown} check
 */
export async function until(what, check) {
  const deadline = Date.now() + WAIT_MS;
  while (!(await check())) {
    assert.ok(Date.now() < deadline, `timed out waiting for ${what}`);
    await sleep(20);
  }
}
