// Every flag, TOML key and `x-mcp` key that has been released. Users' files and scripts hold these words, so each
// must keep working. After a release, add what it brought. Change a line only with its
// upgrade step in the changelog.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { once } from "node:events";
import { test } from "node:test";
import { SignJWT, exportJWK, generateKeyPair } from "jose";
import { call, connect, namesOf, refusal, toolNames } from "../support/clients.mjs";
import { freePort, startServer } from "../support/servers.mjs";
import { run, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

const DOCUMENT = `
openapi: 3.1.0
x-mcp: true
security: [{token: []}]
components: {securitySchemes: {token: {type: http, scheme: bearer}}}
paths:
  /orders:
    post:
      operationId: addOrder
      parameters:
        - {name: shop, in: query, schema: {type: string}}
        - {name: note, in: query, schema: {type: string}}
        - {name: debug, in: query, schema: {type: string}}
        - {name: region, in: query, schema: {type: string, x-mcp-header: Region}}
      requestBody:
        content:
          application/json: {schema: {type: object, properties: {item: {type: string}}}}
          application/x-www-form-urlencoded: {schema: {type: object, properties: {item: {type: string}}}}
      x-mcp:
        - name: order
          title: Order
          description: Places an order.
          read_only: false
          destructive: false
          idempotent: true
          open_world: true
          timeout_seconds: 50.5
          flatten: false
          content_type: application/x-www-form-urlencoded
          exclude: [debug]
          constants: {shop: north}
          arguments: {note: {name: remark, description: For the packer., required: true, example: fragile}}
          keep: [order]
          drop: [order.cost]
        - {name: quote, read_only: true, include: [item], timeout_seconds: 0.2}
  /news: {get: {operationId: news, tags: [public], security: []}}
  /secrets: {get: {operationId: secrets, x-mcp: false}}
`;

/** The options of the document's tools, as the file gives them. */
const TOOLS_IN_TOML = `
[[tools.addOrder]]
name = "order"
title = "Order"
description = "Places an order."
read_only = false
destructive = false
idempotent = true
open_world = true
timeout_seconds = 50.5
flatten = false
content_type = "application/x-www-form-urlencoded"
exclude = ["debug"]
constants = { shop = "north" }
arguments.note = { name = "remark", description = "For the packer.", required = true, example = "fragile" }
keep = ["order"]
drop = ["order.cost"]

[[tools.addOrder]]
name = "quote"
read_only = true
include = ["item"]
timeout_seconds = 0.2

[tools.news]
name = "news"
`;

const SECRETS = { TOKEN: "t", HEADER_KEY: "h", QUERY_KEY: "q" };

/**
 * Serves with nothing but a file, which `settings` begins.
 * @param {TestContext} t
 * @param {string} api
 * @param {string} settings
 * @param {string} [document]
 */
async function serveFile(t, api, settings, document = DOCUMENT) {
  const port = await freePort();
  const place = `openapi = "api.yaml"\nbase_url = "${api}"\nlisten = "127.0.0.1:${port}"\n`;
  const config = scratchFile(t, "throughline.toml", place + settings);
  writeFileSync(join(dirname(config), "api.yaml"), document);
  const server = await startServer("throughline-cli", { port, env: SECRETS, args: ["serve", "--config", config] });
  t.after(() => server.stop());
  return { mcp: `${server.url}/mcp` };
}

/**
 * @param {string} url
 * @param {unknown} message
 * @param {Record<string, string>} [headers]
 */
function post(url, message, headers = {}) {
  return fetch(url, { method: "POST", headers: { "content-type": "application/json", ...headers }, body: JSON.stringify(message) });
}

const LIST = { jsonrpc: "2.0", id: 1, method: "tools/list" };

/**
 * The names that `throughline tools` prints, sorted.
 * @param {string[]} args
 */
async function listed(args) {
  const { code, stdout, stderr } = await run(["tools", "--json", ...args]);
  assert.deepEqual([code, stderr], [0, ""]);
  return toolNames({ listTools: async () => JSON.parse(stdout) });
}

for (const [place, settings, document] of [
  ["x-mcp", "", DOCUMENT],
  ["the file", TOOLS_IN_TOML, DOCUMENT.replace(/ {6}x-mcp:\n( {8}.*\n)+/, "")],
]) {
  test(`a tool's options in ${place}`, async (t) => {
    const api = await startRecorder(t, ({ target }) =>
      target === "/orders" ? new Promise(() => {}) : Response.json({ order: { id: 7, cost: 3 }, trace: "t" }),
    );
    const client = await connect(t, (await serveFile(t, api.url, settings, document)).mcp);
    /** @type {Record<string, any>} */
    const { order, quote, ...others } = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));

    assert.deepEqual([order.title, order.description, namesOf(Object.values(others))], ["Order", "Places an order.", ["news"]]);
    const { readOnlyHint, destructiveHint, idempotentHint, openWorldHint } = order.annotations;
    assert.deepEqual([readOnlyHint, destructiveHint, idempotentHint, openWorldHint], [false, false, true, true]);
    const { properties, required } = order.inputSchema;
    assert.deepEqual([Object.keys(properties).sort(), required], [["_fields", "body", "region", "remark"], ["remark"]]);
    assert.match(JSON.stringify(properties.remark), /For the packer\..*fragile/);
    assert.equal(properties.region["x-mcp-header"], "Region");
    assert.deepEqual(await call(client, "order", { remark: "soon", body: { item: "hat" } }), { order: { id: 7 } });
    assert.deepEqual([api.requests[0].target, String(api.requests[0].body)], ["/orders?note=soon&shop=north", "item=hat"]);

    assert.deepEqual([quote.annotations.readOnlyHint, Object.keys(quote.inputSchema.properties)], [true, ["_fields", "_skip", "item"]]);
    assert.match(await refusal(client, "quote", { item: "hat" }), /200 ?ms|0\.2 ?s/);
  });
}

test("the selection, by flags and by keys", async (t) => {
  const document = scratchFile(t, "api.yaml", DOCUMENT.replace("x-mcp: true\n", ""));
  for (const [flag, key, names] of [
    ["--tag=public", 'select.tags = ["public"]', "news"],
    ["--operation=addOrder", 'select.operations = ["addOrder"]', "order quote"],
    ["--path=/news", 'select.paths = ["/news"]', "news"],
    ["--marked", "select.marked = true", "order quote"],
    ["--method=GET", 'select.methods = ["GET"]', "news"],
    ["--exclude-tag=public", 'select.exclude_tags = ["public"]', "order quote"],
    ["--exclude-operation=addOrder", 'select.exclude_operations = ["addOrder"]', "news"],
    ["--exclude-path=/orders", 'select.exclude_paths = ["/orders"]', "news"],
    ["--search", "search = true", "call_read_tool call_write_tool describe_tool search_tools"],
  ]) {
    for (const args of [[flag], ["--config", scratchFile(t, "throughline.toml", key)]]) {
      assert.equal((await listed(["--openapi", document, ...args])).join(" "), names, `${flag} as ${args[0]}`);
    }
  }
});

test("read-only, by its flag and by its key", async (t) => {
  const document = scratchFile(t, "api.yaml", DOCUMENT);
  for (const args of [["--read-only"], ["--config", scratchFile(t, "throughline.toml", "read_only = true")]]) {
    const { stdout, stderr } = await run(["tools", "--json", "--openapi", document, ...args]);
    assert.deepEqual(JSON.parse(stdout).tools.map((/** @type {{ name: string }} */ tool) => tool.name), ["news"]);
    assert.match(stderr, /`quote` is left out/);
  }
  const settings = scratchFile(t, "throughline.toml", TOOLS_IN_TOML);
  assert.deepEqual(await listed(["--openapi", document, "--config", settings, "--read-only"]), ["news", "quote"]);
});

test("the keys that say how a document is read", async (t) => {
  const config = scratchFile(t, "throughline.toml", "");
  const folder = dirname(config);
  const parameter = "{name: size, in: query, schema: {$ref: '../size.yaml'}}";
  mkdirSync(join(folder, "v1"));
  writeFileSync(join(folder, "v1", "api.yaml"), `openapi: 3.1.0\npaths: {/hats: {get: {parameters: [${parameter}]}}}`);
  writeFileSync(join(folder, "size.yaml"), "type: [integer, 'null']");
  for (const [profile, isNullable] of [["portable", false], ["faithful", true]]) {
    writeFileSync(config, `openapi = "v1/api.yaml"\nreference_root = "."\nschema_profile = "${profile}"`);
    const { stdout } = await run(["tools", "--json", "--config", config]);
    const schema = JSON.stringify(JSON.parse(stdout).tools[0].inputSchema);
    assert.deepEqual([schema.includes('"integer"'), schema.includes('"null"')], [true, isNullable], schema);
  }
});

test("the server's keys and limits", async (t) => {
  const api = await startRecorder(t, () => new Response("1\n2\n3\n", { headers: { "content-type": "application/x-ndjson" } }));
  const { mcp } = await serveFile(
    t,
    api.url,
    `name = "shop"
     instructions = "Ask first."
     page_size = 3
     compact = false
     allow_hosts = ["127.0.0.1"]

     [upstream]
     forward_headers = ["x-tenant"]
     idempotency_keys = false

     [limits]
     request_bytes = 2000
     request_seconds = 40
     json_depth = 10
     batch_length = 2
     response_bytes = 5000
     stream_items = 2
     call_seconds = 50
     calls_in_flight = 4`,
  );
  const client = await connect(t, mcp, { headers: { "x-tenant": "north" } });
  assert.deepEqual([client.getServerVersion()?.name, client.getInstructions()], ["shop", "Ask first."]);
  assert.equal((await (await post(mcp, LIST)).json()).result.tools.length, 3);
  const [foreign] = await once(request(mcp, { method: "POST", headers: { host: "other.example" } }).end(), "response");
  assert.equal(foreign.resume().statusCode, 403);

  assert.deepEqual(await call(client, "news"), { streamItems: [1, 2], truncated: true });
  await client.callTool({ name: "order", arguments: { remark: "soon" } });
  assert.deepEqual([api.requests[1].headers["x-tenant"], api.requests[1].headers["idempotency-key"]], ["north", undefined]);
  for (const [message, limit] of /** @type {const} */ ([
    ["x".repeat(2000), /2000 bytes/],
    [JSON.parse("[".repeat(11) + "]".repeat(11)), /10 levels/],
    [[LIST, LIST, LIST], /1 to 2 messages/],
  ])) {
    assert.match(await (await post(mcp, message)).text(), limit);
  }
});

/**
 * Starts the program twice: with these flags, and with these keys in their place.
 * @param {TestContext} t
 * @param {string} api
 * @param {string} flags
 * @param {string} keys
 */
function serveBothWays(t, api, flags, keys) {
  const place = ["--openapi", scratchFile(t, "api.yaml", DOCUMENT), "--base-url", api];
  return Promise.all([serve(t, [...place, ...flags.split(/\s+/)], { env: SECRETS }), serveFile(t, api, keys)]);
}

test("the API's credentials and web origins, by flags and by keys", async (t) => {
  const api = await startRecorder(t);
  const servers = await serveBothWays(
    t,
    api.url,
    `--allow-anonymous --allow-origin https://shop.example
     --bearer-env TOKEN --header-env X-Key=HEADER_KEY --query-env key=QUERY_KEY`,
    `allow_anonymous = true
     allow_origins = ["https://shop.example"]
     upstream = { bearer_env = "TOKEN", header_env = { X-Key = "HEADER_KEY" }, query_env = { key = "QUERY_KEY" } }`,
  );
  for (const { mcp } of servers) {
    await call(await connect(t, mcp, { headers: { origin: "https://shop.example" } }), "news");
    const [{ target, headers }] = api.requests.splice(0);
    assert.deepEqual([target, headers.authorization, headers["x-key"]], ["/news?key=q", "Bearer t", "h"]);
  }
});

test("the gate, by flags and by keys", async (t) => {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const [api, issuer] = await Promise.all([
    startRecorder(t),
    startRecorder(t, async () => Response.json({ keys: [await exportJWK(publicKey)] })),
  ]);
  const resource = "https://shop.example/mcp";
  const flags = `--same-resource --issuer ${issuer.url} --audience shop --jwks-url ${issuer.url}/keys --resource ${resource} --scope buy`;
  const keys = `upstream.same_resource = true
    [gate]
    issuer = "${issuer.url}"
    audience = "shop"
    jwks_url = "${issuer.url}/keys"
    resource = "${resource}"
    scopes = ["buy"]\n`;
  const token = await new SignJWT({ iss: issuer.url, aud: "shop", scope: "buy" })
    .setExpirationTime("1h")
    .setProtectedHeader({ alg: "ES256" })
    .sign(privateKey);

  for (const { mcp } of await serveBothWays(t, api.url, flags, `${keys}anonymous = "none"`)) {
    assert.equal((await post(mcp, LIST)).status, 401);
    const metadata = await (await fetch(new URL("/.well-known/oauth-protected-resource/mcp", mcp))).json();
    assert.deepEqual([metadata.resource, metadata.scopes_supported], [resource, ["buy"]]);
    await call(await connect(t, mcp, { token }), "news");
    assert.equal(api.requests.pop()?.headers.authorization, `Bearer ${token}`);
  }
  for (const [anonymous, status] of [["discovery", 401], ["tools", 200]]) {
    const { mcp } = await serveFile(t, api.url, `${keys}anonymous = "${anonymous}"`);
    assert.deepEqual(await toolNames(await connect(t, mcp)), ["news"]);
    assert.equal((await post(mcp, { ...LIST, method: "tools/call", params: { name: "news" } })).status, status);
  }
});

test("the flags that open no port", async (t) => {
  const args = ["serve", "--stdio", "--openapi", scratchFile(t, "api.yaml", DOCUMENT), "--base-url", (await startRecorder(t)).url];
  const { stdout } = await run(args, {}, JSON.stringify({ ...LIST, method: "tools/call", params: { name: "news" } }));
  assert.deepEqual(JSON.parse(stdout).result.structuredContent, { ok: true });
  for (const flag of ["--version", "-V"]) assert.match((await run([flag])).stdout, /^throughline \d/);
  for (const flag of ["--help", "-h"]) assert.match((await run([flag])).stdout, /Usage:/);
});
