// Confirmations in the program: between replicas, and at the terminal.
import assert from "node:assert/strict";
import { test } from "node:test";
import { run, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

/**
 * @param {import("node:test").TestContext} t
 * @param {string} settings
 */
async function start(t, settings) {
  const api = await startRecorder(t);
  const document = scratchFile(t, "api.yaml", "openapi: 3.1.0\npaths: {/notes: {get: {operationId: list}, delete: {operationId: purge}}}");
  return { api, flags: ["--config", scratchFile(t, "throughline.toml", settings), "--openapi", document, "--base-url", api.url] };
}

/**
 * Calls `purge` as a client that can ask its user.
 * @param {string} url
 * @returns {Promise<any>}
 */
async function purge(url, more = {}) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
  };
  const headers = { "content-type": "application/json", "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "purge" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "purge", _meta, ...more } });
  return (await fetch(url, { method: "POST", headers, body })).json();
}

test("a confirmation is finished by a replica with the same key, and by no other", async (t) => {
  const { api, flags } = await start(t, 'confirm_destructive = true\nstate_key_env = "STATE_KEY"');
  const [first, second, stranger] = await Promise.all(["a", "a", "b"].map((key) => serve(t, flags, { env: { STATE_KEY: key.repeat(32) } })));
  const { requestState, inputRequests } = (await purge(first.mcp)).result;
  const answer = { requestState, inputResponses: { [Object.keys(inputRequests)[0]]: { action: "accept", content: { confirm: true } } } };
  assert.ok((await purge(stranger.mcp, answer)).error);
  assert.equal(api.requests.length, 0);
  assert.equal((await purge(second.mcp, answer)).result.isError, false);
  assert.equal(api.requests.length, 1);
});

test("at the terminal, a destructive call waits for --yes", async (t) => {
  const { api, flags } = await start(t, 'state_key_env = "NOT_NEEDED_HERE"');
  const command = ["call", "--confirm-destructive", ...flags];
  const refused = await run([...command, "purge"]);
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /--yes/);
  for (const rest of [["purge", "--dry-run"], ["list"], ["purge", "--yes"]]) assert.equal((await run([...command, ...rest])).code, 0);
  assert.deepEqual(
    api.requests.map(({ method }) => method),
    ["GET", "DELETE"],
  );
});
