// The chat sample and the program behind a real nginx, which by default gives up on an upstream after 60 silent seconds.
// The tests mostly wait, so they all run at once.
import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ERAS, call, connect, signIn } from "../support/clients.mjs";
import { joinHub, until } from "../support/hubs.mjs";
import { startNginx } from "../support/nginx.mjs";
import { startPython, startServer } from "../support/servers.mjs";
import { scratchFile, serve, startRecorder } from "../support/throughline.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

const IDLE_MS = 72_000;
const PROXY_READ_TIMEOUT_S = 60;

// Each running server has a listener that stops it if this process exits.
process.setMaxListeners(20);

/**
 * @param {TestContext} t
 * @param {string} packageName
 * @param {string[]} args
 */
async function startBehindNginx(t, packageName, ...args) {
  const server = await startServer(packageName, { args });
  // Hooks run in the order in which they were added, and the server would wait for the clients of later ones.
  t.after(() => server.stop("SIGKILL"));
  return startNginx(t, server);
}

/**
 * Sends a chat message as an agent does.
 * @param {TestContext} t
 * @param {string} url
 * @param {string} text
 */
async function sendOverMcp(t, url, text) {
  await call(await connect(t, `${url}/mcp`, { token: await signIn(url, "alice") }), "chat_send_message", { text });
}

describe("behind nginx on its defaults", { concurrency: true }, () => {
  for (const transport of /** @type {const} */ (["WebSockets", "ServerSentEvents", "LongPolling"])) {
    it(`the official client on ${transport} is still connected after 70 idle seconds`, async (t) => {
      const { url } = await startBehindNginx(t, "chat-room");
      const token = await signIn(url, "root");
      const { connection, heard } = await joinHub(t, `${url}/hubs/chat`, { token, transport, listen: ["message"] });
      await sleep(IDLE_MS);
      assert.equal(connection.state, "Connected");
      await sendOverMcp(t, url, "Still there?");
      await connection.invoke("SendMessage", "Yes.");
      await until("both messages", () => heard.length === 2);
      const texts = heard.map((message) => /** @type {{ text: string }} */ (message.arguments[0]).text);
      assert.deepEqual(texts, ["Still there?", "Yes."]);
    });
  }

  it("Python's signalrcore, which never pings, is still connected after 70 idle seconds", async (t) => {
    const { url } = await startBehindNginx(t, "chat-room");
    const client = await startPython("e2e/tests/signalrcore_client.py", { args: [`${url}/hubs/chat/`], ready: /joined/ });
    t.after(() => client.stop());
    await sleep(IDLE_MS);
    assert.equal(client.output(), "joined\n");
    await sendOverMcp(t, url, "Still there?");
    await until("the message", () => client.output().includes("heard Still there?"));
  });

  for (const { mode, revision } of ERAS) {
    it(`the program's calls work, and one that runs out of time is a tool error, at ${revision}`, async (t) => {
      const api = await startRecorder(t, ({ target }) => (target === "/stall" ? new Promise(() => {}) : Response.json({ target })));
      const paths = { "/quick": { get: { operationId: "quick" } }, "/stall": { get: { operationId: "stall" } } };
      const document = scratchFile(t, "api.json", JSON.stringify({ openapi: "3.0.3", paths }));
      const { url } = await startNginx(t, await serve(t, ["--openapi", document, "--base-url", api.url, "--allow-anonymous"]));
      const client = await connect(t, `${url}/mcp`, { mode });
      assert.deepEqual(await call(client, "quick"), { target: "/quick" });

      const result = await client.callTool({ name: "stall", arguments: {} }, { timeout: 2 * IDLE_MS });
      assert.equal(result.isError, true);
      const text = JSON.stringify(result.content);
      assert.match(text, /outcome is unknown/);
      // With a limit equal to nginx's, the result would arrive only when it happened to win the race.
      assert.ok(Number(/(\d+)s\b/.exec(text)?.[1]) < PROXY_READ_TIMEOUT_S, text);
    });
  }

  it("a pool of connections to the program works before and after the program closes idle ones", async (t) => {
    const api = await startRecorder(t);
    const document = scratchFile(t, "api.yaml", "openapi: 3.1.0\npaths: {/quick: {get: {operationId: quick}}}");
    const { port } = await serve(t, ["--openapi", document, "--base-url", api.url, "--allow-anonymous"]);
    // nginx sends the pool's name as the `Host`, which the program checks.
    const pool = `upstream localhost { server 127.0.0.1:${port}; keepalive 4; }`;
    const client = await connect(t, `${(await startNginx(t, { url: "http://localhost" }, { pool })).url}/mcp`);
    for (const pause of [0, 2000, IDLE_MS / 2]) {
      await sleep(pause);
      assert.deepEqual(await call(client, "quick"), { ok: true });
    }
  });

  it("nginx closes the socket of an event stream that is not read", async (t) => {
    const proxy = await startBehindNginx(t, "test-server", "hubs");
    const hub = `${proxy.url}/hubs/contract`;
    const { connectionId } = await (await fetch(`${hub}/negotiate`, { method: "POST" })).json();
    const url = `${hub}?id=${connectionId}`;
    const [unread] = await once(get(url, { headers: { accept: "text/event-stream" } }), "response");
    t.after(() => unread.destroy());
    const records = [
      { protocol: "json", version: 1 },
      // A long id makes each item large, so that the stream soon fills the buffers of both sockets.
      { type: 4, invocationId: "1".repeat(30_000), target: "Count", arguments: [2000, 0] },
    ];
    await fetch(url, { method: "POST", body: records.map((record) => `${JSON.stringify(record)}\x1e`).join("") });

    await sleep(IDLE_MS);
    assert.equal((await fetch(url, { method: "POST" })).status, 404, "the hub has closed the connection");
    await until("nginx to hang up", () => /client timed out .* request: "GET \/hubs\/contract/.test(proxy.output()));
  });
});
