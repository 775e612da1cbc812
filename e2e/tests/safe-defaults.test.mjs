// What the program refuses when its settings say nothing about it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { call, connect, refusal, toolNames } from "../support/clients.mjs";
import { until } from "../support/hubs.mjs";
import { startOidcProvider } from "../support/oidc-provider.mjs";
import { freePort } from "../support/servers.mjs";
import { allAuditLines, run, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

const DOCUMENT = "openapi: 3.1.0\npaths: {/notes: {get: {operationId: list, tags: [notes]}, delete: {operationId: wipe}}}";
const LISTING = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "list" } });
const env = { API_KEY: "a-secret-of-the-server" };

/**
 * @param {import("node:test").TestContext} t
 * @param {string} settings
 * @param {Parameters<typeof startRecorder>[1]} [answer]
 */
async function prepare(t, settings, answer) {
  const api = await startRecorder(t, answer);
  const config = scratchFile(t, "throughline.toml", settings);
  const flags = ["--config", config, "--openapi", scratchFile(t, "api.yaml", DOCUMENT), "--base-url", api.url];
  return { api, config, flags: [...flags, "--bearer-env", "API_KEY"], audit: join(dirname(config), "audit.jsonl") };
}

/**
 * @param {string} url
 * @param {Record<string, string>} headers
 */
async function statusWith(url, headers) {
  const [response] = await once(request(url, { method: "POST", headers: { "content-type": "application/json", ...headers } }).end(LISTING), "response");
  return response.resume().statusCode;
}

test("an empty list selects nothing, and stops the start", async (t) => {
  for (const settings of ["select.tags = []", "select.methods = []", "[[rules]]\nconfirm = false\noperations = []"]) {
    const { code, stderr } = await run(["check", ...(await prepare(t, settings)).flags], env);
    assert.deepEqual([code, /empty list/.test(stderr)], [1, true], settings);
  }
});

test("with no gate, a request for another host or from a proxy is refused", async (t) => {
  const { api, flags } = await prepare(t, "");
  const { mcp } = await serve(t, flags, { env });
  assert.equal(await statusWith(mcp, { host: "mcp.example.com" }), 403);
  assert.equal(await statusWith(mcp, { "x-forwarded-for": "203.0.113.9" }), 403);
  assert.equal(api.requests.length, 0);
  assert.equal(await statusWith(mcp, { host: "localhost:1" }), 200);
  assert.equal(await statusWith((await serve(t, [...flags, "--allow-anonymous"], { env })).mcp, { host: "mcp.example.com" }), 200);
});

test("with no gate, another user of the machine is refused", async (t) => {
  const { api, flags } = await prepare(t, "");
  // Bash opens the connection itself, since that user may not be able to run this Node.js.
  const asNobody = (/** @type {number} */ port) => {
    const head = `POST /mcp HTTP/1.1\\r\\nhost: localhost\\r\\ncontent-type: application/json\\r\\ncontent-length: 2\\r\\n\\r\\n{}`;
    const script = `exec 3<>/dev/tcp/127.0.0.1/${port}; printf '${head}' >&3; head -c 12 <&3`;
    const options = { encoding: /** @type {const} */ ("utf8"), timeout: 20_000, cwd: "/" };
    return process.getuid?.() === 0
      ? spawnSync("bash", ["-c", script], { ...options, uid: 65534, gid: 65534 }).stdout
      : spawnSync("sudo", ["-n", "-u", "nobody", "bash", "-c", script], options).stdout;
  };
  assert.equal(asNobody((await serve(t, flags, { env })).port), "HTTP/1.1 403");
  assert.equal(asNobody((await serve(t, [...flags, "--allow-anonymous"], { env })).port), "HTTP/1.1 400");
  assert.equal(api.requests.length, 0);
});

test("a flag is checked against `[sign_in]` as its key is", async (t) => {
  const provider = await startOidcProvider();
  t.after(provider.stop);
  const settings = `[sign_in]\npublic_url = "http://127.0.0.1:8765"\nissuer = "${provider.issuer}"\nclient_id = "mcp"`;
  const { code, stderr } = await run(["check", ...(await prepare(t, settings)).flags.slice(0, -2), "--same-resource"]);
  assert.deepEqual([code, /never passed on/.test(stderr)], [1, true], stderr);
});

test("a write that the roles overlook stops the start with the lines that mend it, and a cut file keeps the gate", async (t) => {
  const provider = await startOidcProvider();
  t.after(provider.stop);
  const port = await freePort();
  const gate = `[gate]\nissuer = "${provider.issuer}"\naudience = "http://127.0.0.1:${port}/mcp"\n`;
  const settings = `${gate}[[rules]]\ntags = ["notes"]\nclaims.roles = "reader"\n`;
  const { config, flags } = await prepare(t, settings);
  const { code, stderr } = await run(["check", ...flags], env);
  assert.deepEqual([code, /through `wipe`/.test(stderr)], [1, true], stderr);
  writeFileSync(config, settings + stderr.slice(stderr.indexOf("[[rules]]")));
  const server = await serve(t, flags, { env, port });

  writeFileSync(config, "");
  process.kill(Number(server.pid), "SIGHUP");
  await until("the reload has ended", () => /reloaded/.test(server.output()));
  assert.match(server.output(), /not reloaded.*needs a restart/);
  assert.equal(await statusWith(server.mcp, {}), 401);
});

test("a refreshed document does not take the secret to another origin", async (t) => {
  const [home, other] = [await startRecorder(t), await startRecorder(t)];
  let url = home.url;
  const site = await startRecorder(t, () => new Response(`servers: [{url: "${url}"}]\n${DOCUMENT}`));
  const settings = `openapi = "${site.url}/api.yaml"\nrefresh_seconds = 1\nupstream.bearer_env = "API_KEY"`;
  const server = await serve(t, ["--config", scratchFile(t, "throughline.toml", settings)], { env });
  url = other.url;
  await until("the document has been fetched again", () => /has changed/.test(server.output()));
  await call(await connect(t, server.mcp), "list");
  assert.deepEqual([home.requests.length, other.requests.length], [1, 0]);
  assert.match(server.output(), /old tools stay.*`base_url`/);
});

test("a timed refresh holds back what the selection left out", async (t) => {
  let tag = "internal";
  const site = await startRecorder(t, () => new Response(`${DOCUMENT.slice(0, -1)}, /a: {get: {operationId: a, tags: [${tag}]}}, /b: {get: {tags: [internal]}}}`));
  const settings = `openapi = "${site.url}/api.yaml"\nrefresh_seconds = 1\nselect.exclude_tags = ["internal"]`;
  const server = await serve(t, ["--config", scratchFile(t, "throughline.toml", settings)]);
  tag = "public";
  await until("the document has been fetched again", () => /has changed/.test(server.output()));
  assert.deepEqual(await toolNames(await connect(t, server.mcp)), ["list", "wipe"]);
  assert.match(server.output(), /held back `a`/);
});

test("a write has its line before it is sent, so a crash loses none", async (t) => {
  const { api, flags, audit } = await prepare(t, "audit.file = 'audit.jsonl'", () => new Promise(() => {}));
  const server = await serve(t, flags, { env });
  const client = await connect(t, server.mcp);
  for (let turn = 0; turn < 10; turn++) client.callTool({ name: "wipe" }).catch(() => {});
  await until("all are at the API", () => api.requests.length === 10);
  process.kill(Number(server.pid), "SIGKILL");
  const lines = allAuditLines(audit);
  assert.deepEqual(lines.map(({ tool, outcome }) => `${tool} ${outcome}`), Array(10).fill("wipe sending"));
  assert.equal(new Set(lines.map((line) => line.write_id)).size, 10);
});

test("calls past the rate limit are counted, and do not each have a line", async (t) => {
  const { flags, audit } = await prepare(t, "audit.file = 'audit.jsonl'\nlimits.calls_per_minute = 1");
  const server = await serve(t, flags, { env });
  const client = await connect(t, server.mcp);
  await call(client, "list");
  for (let turn = 0; turn < 50; turn++) await refusal(client, "list");
  await server.stop();
  assert.deepEqual(allAuditLines(audit).map(({ outcome, count }) => [outcome, count]), [["ok", undefined], ["rate_limited", 1], ["rate_limited", 49]]);
});
