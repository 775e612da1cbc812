// The program and peers that stall: clients that stop sending or reading, and a log that nobody takes.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createConnection } from "node:net";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../support/servers.mjs";
import { program, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

const DOCUMENT = `
openapi: 3.1.0
paths:
  /large: {get: {operationId: large}}
  /slow: {get: {operationId: slow}}
`;

/** More than the system's socket buffers hold. */
const LARGE_BYTES = 12 << 20;
/** Longer than the program waits for a client by default, and shorter than a call may take. */
const PAST_THE_LIMIT_MS = 42_000;
const HEALTH = "GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n";

/** @param {string} name */
const callOf = (name) => JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name } });

/** @param {string} body */
const post = (body) =>
  "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n" +
  `content-length: ${body.length}\r\n\r\n${body}`;

/**
 * Opens a connection, sends `text`, and reads nothing yet.
 * @param {TestContext} t
 * @param {number} port
 * @param {string} text
 */
function open(t, port, text) {
  const socket = createConnection({ port, host: "127.0.0.1" }).pause();
  t.after(() => socket.destroy());
  socket.write(text);
  return socket;
}

/**
 * Reads until the server hangs up, and gives the number of bytes.
 * @param {import("node:net").Socket} socket
 * @param {number} milliseconds
 */
async function readToEnd(socket, milliseconds) {
  await once(socket.resume(), "close", { signal: AbortSignal.timeout(milliseconds) });
  return socket.bytesRead;
}

/**
 * The flags that put the program before an API with a large answer and a slow one.
 * @param {TestContext} t
 * @param {string} [limits]
 */
async function flags(t, limits = "") {
  const api = await startRecorder(t, async ({ target }) => {
    if (target === "/slow") await sleep(PAST_THE_LIMIT_MS);
    return new Response(target === "/slow" ? "at last" : "x".repeat(LARGE_BYTES));
  });
  const config = scratchFile(t, "api.toml", `compact = false\n[limits]\nresponse_bytes = ${2 * LARGE_BYTES}\n${limits}`);
  return ["--openapi", scratchFile(t, "api.yaml", DOCUMENT), "--base-url", api.url, "--config", config];
}

test("by default, stalled clients are released and slow ones are served", { concurrency: true }, async (t) => {
  const { port, mcp } = await serve(t, await flags(t));
  const heads = { "never begins": "", "never ends": "POST /mcp HTTP/1.1\r\n", "never follows the first": HEALTH };

  await Promise.all([
    ...Object.entries(heads).map(([kind, text]) =>
      t.test(`a request head that ${kind}`, async (t) => void (await readToEnd(open(t, port, text), 60_000))),
    ),

    t.test("a request head that grows for ever", async (t) => {
      const socket = open(t, port, "POST /mcp HTTP/1.1\r\nx-slow: ");
      const dripping = setInterval(() => socket.write("a"), 1000);
      t.after(() => clearInterval(dripping));
      // A byte that crosses the hang-up is answered with a reset.
      await readToEnd(socket, 60_000).catch((error) => assert.match(String(error.code), /ECONNRESET|EPIPE/));
    }),

    t.test("a client that reads nothing", async (t) => {
      const socket = open(t, port, post(callOf("large")));
      await once(socket, "readable");
      await sleep(PAST_THE_LIMIT_MS);
      assert.ok((await readToEnd(socket, 15_000)) < LARGE_BYTES);
    }),

    t.test("a client that reads slowly gets the whole answer", async (t) => {
      const socket = open(t, port, post(callOf("large")));
      await once(socket, "readable");
      // At this pace, a send buffer of the usual size would not ask for more data in time.
      const sipping = setInterval(() => socket.read(2048), 100);
      await sleep(PAST_THE_LIMIT_MS);
      clearInterval(sipping);
      socket.removeAllListeners("readable").write(HEALTH.replace("host", "connection: close\r\nhost"));
      assert.ok((await readToEnd(socket, 60_000)) > LARGE_BYTES);
    }),

    t.test("a long call is answered", async () => {
      const headers = { "content-type": "application/json" };
      const response = await fetch(mcp, { method: "POST", headers, body: callOf("slow") });
      assert.equal((await response.json()).result.content[0].text, "at last");
    }),
  ]);
});

test("`request_seconds` sets the wait for a request head", async (t) => {
  const { port } = await serve(t, await flags(t, "request_seconds = 1"));
  assert.equal(await readToEnd(open(t, port, ""), 20_000), 0);
});

test("`unread_seconds` sets the wait for a client that reads nothing", async (t) => {
  const { port } = await serve(t, await flags(t, "unread_seconds = 1"));
  const socket = open(t, port, post(callOf("large")));
  await once(socket, "readable");
  await sleep(5000);
  assert.ok((await readToEnd(socket, 15_000)) < LARGE_BYTES);
});

for (const state of ["closed from the start", "closed later", "never read"]) {
  test(`with standard error ${state}, the program serves on and stops cleanly`, async (t) => {
    // Every call to this API fails, and each failure is logged with the tool's long name.
    const name = "n".repeat(60);
    const document = scratchFile(t, "api.yaml", DOCUMENT.replace("operationId: slow", `operationId: ${name}`));
    const args = ["serve", "--stdio", "--openapi", document, "--base-url", `http://127.0.0.1:${await freePort()}`];
    const child = spawn(program(), args, { env: { ...process.env, RUST_LOG: "trace" }, timeout: 60_000, killSignal: "SIGKILL" });
    t.after(() => child.kill("SIGKILL"));
    const exited = once(child, "exit");
    const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
    if (state === "closed from the start") child.stderr.destroy();

    for (let count = 0; count < 1000; count++) {
      child.stdin.write(`${callOf(name)}\n`);
      const { value = "{}" } = await answers.next();
      assert.equal(JSON.parse(value).result?.isError, true, `call ${count} was answered with ${value}`);
      if (state === "closed later") child.stderr.destroy();
    }
    child.stdin.end();
    assert.deepEqual([await exited, (await answers.next()).value], [[0, null], undefined]);
  });
}

test("with standard error closed, a failure at start-up keeps its exit code", async () => {
  const child = spawn(program(), ["serve", "--stdio", "--openapi", "absent.yaml"]);
  child.stderr.destroy();
  assert.deepEqual(await once(child, "exit"), [1, null]);
});
