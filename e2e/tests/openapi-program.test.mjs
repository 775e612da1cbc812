// `throughline serve` as a process: fetching, credentials, results from a remote API, and stopping.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { call, connect, refusal, toolNames } from "../support/clients.mjs";
import { program, run, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

const DOCUMENT = `
openapi: 3.0.3
servers: [{url: v1}]
paths:
  /things/{kind}:
    get: {operationId: get}
    post: {operationId: post}
`;

/**
 * The program before a recording API.
 * @param {import("node:test").TestContext} t
 * @param {Parameters<typeof startRecorder>[1]} [answer]
 * @param {string[]} [args]
 * @param {Record<string, string>} [env]
 */
async function start(t, answer, args = [], env = {}) {
  const api = await startRecorder(t, answer);
  const document = scratchFile(t, "api.yaml", DOCUMENT);
  const server = await serve(t, ["--openapi", document, "--base-url", api.url, ...args], { env });
  return { api, server, client: await connect(t, server.mcp, { token: "of-the-caller" }) };
}

test("a document's relative server is resolved against where it was found", async (t) => {
  const api = await startRecorder(t, ({ target }) => {
    if (target === "/spec") return new Response(null, { status: 302, headers: { location: "/docs/openapi.yaml" } });
    return target === "/docs/openapi.yaml" ? new Response(DOCUMENT) : Response.json({ target });
  });
  const client = await connect(t, (await serve(t, ["--openapi", `${api.url}/spec`])).mcp);
  assert.deepEqual(await call(client, "get", { kind: "a" }), { target: "/docs/v1/things/a" });
});

test("a download that fails says why", async (t) => {
  const api = await startRecorder(t, ({ target }) => {
    if (target === "/loop") return new Response(null, { status: 307, headers: { location: "loop" } });
    if (target === "/huge") return new Response(Buffer.alloc(65 << 20, " "));
    return target === "/docs" ? new Response("<html>") : new Response(null, { status: 404 });
  });
  const causes = { "/gone?key=secret": /404/, "/loop": /redirects/, "/huge": /64 MiB/, "/docs": /found no OpenAPI document/ };
  for (const [path, cause] of Object.entries(causes)) {
    const { code, stderr } = await run(["tools", "--openapi", api.url + path]);
    assert.equal(code, 1);
    assert.match(stderr, cause);
    assert.doesNotMatch(stderr, /secret/);
  }
});

test("credentials go with a download only to the API's own origin", async (t) => {
  const elsewhere = await startRecorder(t, () => new Response(DOCUMENT));
  const api = await startRecorder(t, () => Response.redirect(elsewhere.url));
  for (const source of [api, elsewhere]) {
    const args = ["tools", "--openapi", source.url, "--base-url", api.url, "--header-env", "X-Key=KEY"];
    assert.equal((await run(args, { KEY: "k" })).code, 0);
  }
  const keys = [api, elsewhere].map(({ requests }) => requests.map(({ headers }) => headers["x-key"]));
  assert.deepEqual(keys, [["k"], [undefined, undefined]]);
});

test("the API gets the server's credentials, never the caller's, and neither is logged", async (t) => {
  const args = ["--header-env", "X-Key=KEY", "--query-env", "key=KEY"];
  const { api, server, client } = await start(t, undefined, args, { KEY: "s3cret\n", RUST_LOG: "debug" });
  await call(client, "post", { kind: "a" });
  const [{ target, headers }] = api.requests;
  assert.deepEqual([target, headers["x-key"], headers.authorization], ["/things/a?key=s3cret", "s3cret", undefined]);

  api.stop();
  assert.doesNotMatch(await refusal(client, "post", { kind: "a" }), /s3cret/);
  assert.doesNotMatch(server.output(), /s3cret|of-the-caller/);
});

test("each kind of response from a remote API becomes the right result", async (t) => {
  const png = Buffer.from("89504e470d0a1a0a0000", "hex");
  const json = { "content-type": "application/json" };
  /** @type {Record<string, Response>} */
  const responses = {
    list: Response.json(["red"], { headers: { link: "</p2>; rel=next", "set-cookie": "session=private" } }),
    empty: new Response("", { headers: json }),
    image: new Response(png, { headers: { "content-type": "image/png" } }),
    moved: new Response(null, { status: 303, headers: { location: "/things/elsewhere" } }),
    big: new Response('{"id":9007199254740995}', { headers: json }),
    huge: Response.json({ logs: "x".repeat(3 << 20) }),
    packed: new Response(gzipSync('{"a":1}'), { headers: { ...json, "content-encoding": "gzip" } }),
  };
  const { api, client } = await start(t, ({ target }) => responses[target.slice("/things/".length)]);
  /** @type {(kind: string) => Promise<any>} */
  const get = (kind) => client.callTool({ name: "get", arguments: { kind } });

  const list = await get("list");
  assert.deepEqual([list.content[0].text, list.structuredContent], ['["red"]', undefined]);
  assert.match(list.content[1].text, /rel=next/);
  assert.doesNotMatch(JSON.stringify(list), /private/);
  assert.match((await get("empty")).content[0].text, /200/);
  assert.ok((await get("image")).content.some((/** @type {any} */ block) => block.data === png.toString("base64")));
  assert.match(JSON.stringify(await get("moved")), /303[^]*\/things\/elsewhere/);
  assert.match((await get("big")).content[0].text, /9007199254740995/);
  const huge = await get("huge");
  assert.ok(JSON.stringify(huge).length < 100_000);
  assert.match(huge.structuredContent._notes[0], /shortened.*"_skip"/);
  assert.match((await get("packed")).content[0].text, /\{"a":1\}/);

  assert.equal(api.requests.length, Object.keys(responses).length);
  assert.ok(api.requests.every(({ headers }) => headers["accept-encoding"] === "identity"));
});

test("values that are no secret are sent with every call, and shown in results", async (t) => {
  const settings = 'upstream = { headers = { X-Tenant = "northwind" }, query = { region = "europe-west" } }';
  /** @type {Parameters<typeof startRecorder>[1]} */
  const echo = ({ target, headers }) => Response.json({ target, tenant: headers["x-tenant"] });
  const { client } = await start(t, echo, ["--config", scratchFile(t, "api.toml", settings)]);
  assert.deepEqual(await call(client, "get", { kind: "a" }), { target: "/things/a?region=europe-west", tenant: "northwind" });
});

test("read-only mode neither lists nor runs a write", async (t) => {
  const { api, client } = await start(t, undefined, ["--read-only"]);
  assert.deepEqual(await toolNames(client), ["get"]);
  await assert.rejects(client.callTool({ name: "post", arguments: { kind: "a" } }), /post/);
  assert.deepEqual(api.requests, []);
});

test("search mode calls what it does not list", async (t) => {
  const { api, client } = await start(t, undefined, ["--search"]);
  assert.deepEqual(await toolNames(client), ["call_read_tool", "call_write_tool", "describe_tool", "search_tools"]);
  await call(client, "call_write_tool", { name: "post", arguments: { kind: "a" } });
  assert.equal(api.requests[0].method, "POST");
});

test("the file's variants, shaping and limits apply to calls", async (t) => {
  const config = scratchFile(
    t,
    "api.toml",
    `compact = false
     [limits]
     response_bytes = 100
     [[tools.get]]
     name = "hats"
     constants = { kind = "hat" }
     keep = ["target"]
     [[tools.get]]
     name = "any"`,
  );
  /** @type {Parameters<typeof startRecorder>[1]} */
  const answer = ({ target }) => Response.json({ target, more: target.repeat(4) });
  const { client } = await start(t, answer, ["--config", config]);
  assert.deepEqual(await call(client, "hats"), { target: "/things/hat" });
  const long = await client.callTool({ name: "any", arguments: { kind: "k".repeat(50) } });
  assert.match(JSON.stringify(long.content), /cut/);
});

test("on SIGTERM, a running call finishes and the program exits cleanly", async (t) => {
  const [arrived, released] = [Promise.withResolvers(), Promise.withResolvers()];
  const { server, client } = await start(t, async () => {
    arrived.resolve(null);
    await released.promise;
    return Response.json({ done: true });
  });
  const running = call(client, "post", { kind: "a" });
  await arrived.promise;
  const stopped = server.stop("SIGTERM");
  while (!server.output().includes("stopping")) await sleep(20);
  released.resolve(null);
  assert.deepEqual(await running, { done: true });
  assert.equal(await stopped, 0);
});

for (const ending of ["SIGTERM", "the end of its input"]) {
  test(`over stdio, it exits cleanly on ${ending}`, async (t) => {
    const api = await startRecorder(t);
    const args = ["serve", "--stdio", "--openapi", scratchFile(t, "api.yaml", DOCUMENT), "--base-url", api.url];
    const child = spawn(program(), args, { stdio: ["pipe", "pipe", "ignore"] });
    t.after(() => child.kill("SIGKILL"));
    child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
    assert.equal(JSON.parse((await once(child.stdout, "data"))[0]).id, 1);
    if (ending === "SIGTERM") child.kill("SIGTERM");
    else child.stdin.end();
    assert.deepEqual(await once(child, "exit"), [0, null]);
  });
}

test("over stdio, the official client is told at once that its request is past a limit", async (t) => {
  const api = await startRecorder(t);
  const args = ["serve", "--stdio", "--openapi", scratchFile(t, "api.yaml", DOCUMENT), "--base-url", api.url];
  const client = new Client({ name: "throughline-e2e", version: "1.0.0" });
  t.after(() => client.close());
  await client.connect(new StdioClientTransport({ command: program(), args, stderr: "ignore" }));
  for (const [kind, limit] of [
    ["k".repeat(5 << 20), /larger than the limit/],
    [JSON.parse("[".repeat(1000) + "]".repeat(1000)), /nests deeper than the limit/],
  ]) {
    await assert.rejects(client.callTool({ name: "get", arguments: { kind } }, { timeout: 20_000 }), limit);
  }
  assert.deepEqual(await call(client, "get", { kind: "a" }), { ok: true });
});
