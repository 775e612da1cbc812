// A real FastAPI application behind the program, driven by the official client.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { call, connect, refusal, toolNames } from "../support/clients.mjs";
import { startPython } from "../support/servers.mjs";
import { program, scratchFile, serve } from "../support/throughline.mjs";

const env = { PANTRY_KEY: "key-of-the-server" };
const pantry = await startPython("e2e/servers/fastapi_app.py", { env });
after(() => pantry.stop());

const DOCUMENT = ["--openapi", `${pantry.url}/openapi.json`];
const ARGS = [...DOCUMENT, "--bearer-env", "PANTRY_KEY", "--exclude-operation", "get_recipe"];

/** @typedef {import("node:test").TestContext} TestContext */
/** @type {Record<string, (t: TestContext, mode: "legacy" | "auto") => Promise<Client>>} */
const TRANSPORTS = {
  HTTP: async (t, mode) => connect(t, (await serve(t, ARGS, { env })).mcp, { mode, token: "token-of-the-caller" }),
  async stdio(t, mode) {
    const client = new Client({ name: "throughline-e2e", version: "1.0.0" }, { versionNegotiation: { mode } });
    /** @type {Error[]} A line of standard output that is not a message would be one. */
    const errors = [];
    client.onerror = (error) => errors.push(error);
    t.after(async () => {
      await client.close();
      assert.deepEqual(errors, []);
    });
    const args = ["serve", "--stdio", ...ARGS];
    await client.connect(
      new StdioClientTransport({ command: program(), args, env: { ...env, RUST_LOG: "debug" }, stderr: "ignore" }),
    );
    return client;
  },
};

for (const [transport, start] of Object.entries(TRANSPORTS)) {
  for (const mode of /** @type {const} */ (["legacy", "auto"])) {
    test(`over ${transport}, negotiating ${mode}`, async (t) => {
      const client = await start(t, mode);
      assert.equal(client.getNegotiatedProtocolVersion(), mode === "legacy" ? "2025-11-25" : "2026-07-28");
      const names = ["change_jar", "get_jar", "list_jars", "order", "put_jar", "remove_jar", "slow", "upload"];
      assert.deepEqual(await toolNames(client), names);

      const name = "top shelf? #1 é";
      const jar = { label: "salt & pepper", grams: 250, note: "coarse" };
      assert.deepEqual(await call(client, "put_jar", { name, ...jar, grams: "250" }), jar);
      assert.deepEqual(await call(client, "list_jars", { label: ["rice", jar.label] }), [jar]);
      assert.deepEqual(await call(client, "change_jar", { name, note: null }), { ...jar, note: null });
      assert.match(await refusal(client, "put_jar", { name, label: "air", grams: 0 }), /422[^]*greater than 0/);

      const removed = await client.callTool({ name: "remove_jar", arguments: { name } });
      assert.match(JSON.stringify(removed.content), /204/);
      assert.match(await refusal(client, "get_jar", { name }), /404[^]*no such jar/);

      const order = await call(client, "order", { customer: "A & B", x_priority: "high", lang: "nb" });
      assert.deepEqual(order, { customer: "A & B", priority: "high", lang: "nb" });
      const files = [
        { filename: "a.bin", base64: "AP8=" },
        { filename: "b.txt", base64: "aGk=" },
      ];
      assert.deepEqual(await call(client, "upload", { caption: "two", files }), {
        caption: "two",
        files: [
          ["a.bin", "00ff"],
          ["b.txt", "6869"],
        ],
      });
    });
  }
}

test("an encoded slash, which FastAPI decodes before routing, reaches no other operation", async (t) => {
  assert.match(await (await fetch(`${pantry.url}/jars/jam%2Frecipe`)).text(), /secret recipe/);
  const client = await TRANSPORTS.HTTP(t, "auto");
  assert.doesNotMatch(await refusal(client, "get_jar", { name: "jam/recipe" }), /secret recipe|404/);
});

test("a key that the API rejects is a tool error, and a slow call ends at its timeout", async (t) => {
  const config = scratchFile(t, "pantry.toml", "[tools.slow]\ntimeout_seconds = 0.2\n");
  const server = await serve(t, [...ARGS, "--config", config], { env: { PANTRY_KEY: "stale" } });
  const client = await connect(t, server.mcp);
  assert.match(await refusal(client, "remove_jar", { name: "jam" }), /401[^]*wrong key/);
  assert.match(await refusal(client, "slow"), /unknown/);
});
