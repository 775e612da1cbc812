// Reloading the program: SIGHUP, `refresh_seconds`, and the official clients that are told of it.
import assert from "node:assert/strict";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as FirstClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as FirstTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { createRemoteJWKSet, jwtVerify } from "jose";
import { ERAS, call, connect, namesOf, refusal, toolNames } from "../support/clients.mjs";
import { until } from "../support/hubs.mjs";
import { startOidcProvider } from "../support/oidc-provider.mjs";
import { freePort, startServer } from "../support/servers.mjs";
import { program, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

const INFO = { name: "throughline-e2e", version: "1.0.0" };
/** For tests that only list, and call nothing. */
const NOWHERE = `base_url = "http://127.0.0.1:${await freePort()}"`;

/** @param {string[]} names */
const documentOf = (...names) => ({
  openapi: "3.1.0",
  paths: Object.fromEntries(names.map((name) => [`/${name}`, { get: { operationId: name } }])),
});

/**
 * A configuration file, and the document on disk that it names.
 * @param {TestContext} t
 * @param {string} settings
 */
function files(t, settings) {
  const document = scratchFile(t, "api.json", JSON.stringify(documentOf("one")));
  const path = scratchFile(t, "throughline.toml", "");
  /** @param {string} text */
  const configure = (text) => writeFileSync(path, `openapi = '${document}'\n${text.includes("base_url") ? "" : NOWHERE}\n${text}`);
  /** @param {string[]} names */
  const publish = (...names) => writeFileSync(document, JSON.stringify(documentOf(...names)));
  configure(settings);
  return { flags: ["--config", path], document, configure, publish };
}

/**
 * Sends SIGHUP, and gives what the server logs until the reload has ended.
 * @param {{ pid: number | undefined, output(): string }} server
 */
async function reload(server) {
  const before = server.output().length;
  process.kill(Number(server.pid), "SIGHUP");
  await until("the reload's end", () => /reloaded.*\n/.test(server.output().slice(before)));
  return server.output().slice(before);
}

/**
 * An official client that keeps its list up to date by itself. `lists` has each list that it then fetched.
 * @param {TestContext} t
 * @param {"legacy" | "auto"} mode
 * @param {Parameters<Client["connect"]>[0]} transport
 */
async function follower(t, mode, transport) {
  /** @type {unknown[]} */
  const lists = [];
  /** @type {(error: Error | null, tools: { name: string }[] | null) => void} */
  const onChanged = (error, tools) => void lists.push(error ?? namesOf(tools ?? []));
  const client = new Client(INFO, { versionNegotiation: { mode }, listChanged: { tools: { debounceMs: 0, onChanged } } });
  t.after(() => client.close());
  await client.connect(transport);
  return { client, lists };
}

/** A `fetch` that tells when the server has answered a GET with a stream, which legacy clients open unawaited. */
function watchedFetch() {
  const state = { isListening: false };
  /** @type {(url: string | URL, init?: RequestInit) => Promise<Response>} */
  const watched = async (url, init) => {
    const response = await fetch(url, init);
    state.isListening ||= init?.method === "GET" && response.ok;
    return response;
  };
  return { fetch: watched, opened: () => until("the GET stream", () => state.isListening) };
}

for (const { mode, revision } of ERAS) {
  test(`a client of ${revision} is told over HTTP of each real change, and does not hold up the stop`, async (t) => {
    const { flags, publish } = files(t, "");
    const server = await serve(t, flags);
    const { fetch, opened } = watchedFetch();
    const { client, lists } = await follower(t, mode, new StreamableHTTPClientTransport(new URL(server.mcp), { fetch }));
    if (mode === "legacy") await opened();
    assert.deepEqual(await toolNames(client), ["one"]);

    assert.match(await reload(server), /reloaded; now serving 1 tool/);
    await sleep(200);
    publish("one", "two");
    await reload(server);
    await until("the new list", () => lists.length > 0);
    assert.deepEqual(lists, [["one", "two"]]);

    const closed = client.autoOpenedSubscription?.closed;
    assert.equal(await server.stop(), 0);
    assert.doesNotMatch(server.output(), /still running/);
    if (mode === "auto") assert.equal(await closed, "graceful");
  });

  test(`a client of ${revision} is told over stdio, and its listening takes no call's turn`, async (t) => {
    const api = await startRecorder(t);
    const { flags, publish } = files(t, `base_url = "${api.url}"\nlimits.calls_in_flight = 1`);
    const transport = new StdioClientTransport({ command: program(), args: ["serve", "--stdio", ...flags], stderr: "ignore" });
    const { client, lists } = await follower(t, mode, transport);
    if (mode === "auto") await client.listen({ promptsListChanged: true });
    assert.deepEqual(await toolNames(client), ["one"]);
    publish("two");
    process.kill(Number(transport.pid), "SIGHUP");
    await until("the new list", () => lists.length > 0);
    assert.deepEqual(lists, [["two"]]);
    assert.deepEqual(await call(client, "two"), { ok: true });
  });
}

test("the first SDK's client is told, also after its stream's time has run out", async (t) => {
  const { flags, publish } = files(t, "list_changed = true\nlimits.listen_seconds = 2");
  const server = await serve(t, flags);
  const [client, state] = [new FirstClient(INFO), { streams: 0, changes: 0 }];
  client.setNotificationHandler(ToolListChangedNotificationSchema, () => void state.changes++);
  /** @type {(url: string | URL, init?: RequestInit) => Promise<Response>} */
  const counting = (url, init) => fetch(url, init).finally(() => (state.streams += Number(init?.method === "GET")));
  t.after(() => client.close());
  await client.connect(new FirstTransport(new URL(server.mcp), { fetch: counting }));
  await until("the second stream", () => state.streams === 2);
  publish("two");
  await reload(server);
  await until("the notification", () => state.changes === 1);
  assert.deepEqual(await toolNames(client), ["two"]);
});

test("with list_changed = false nothing is announced, and the server is reloaded all the same", async (t) => {
  const { flags, publish } = files(t, "list_changed = false");
  const server = await serve(t, flags);
  const client = await connect(t, server.mcp, { mode: "auto" });
  assert.deepEqual(client.getServerCapabilities(), { tools: {} });
  assert.equal((await fetch(server.mcp, { headers: { accept: "text/event-stream" } })).status, 405);
  let changes = 0;
  client.setNotificationHandler("notifications/tools/list_changed", () => void changes++);
  await client.listen({ toolsListChanged: true });
  publish("two");
  await reload(server);
  await until("the notification", () => changes === 1);
  assert.deepEqual(await toolNames(client), ["two"]);
});

test("a bad file or document keeps the old tools, and the log has the cause", async (t) => {
  const { flags, document, configure, publish } = files(t, "");
  const server = await serve(t, flags);
  const client = await connect(t, server.mcp, { mode: "legacy" });
  publish("two");
  for (const [settings, cause] of /** @type {const} */ ([
    ["read_onyl = true", /line 3/],
    ['select.tags = ["absent"]', /absent/],
    ['upstream.bearer_env = "NOT_SET_ANYWHERE"', /NOT_SET_ANYWHERE/],
  ])) {
    configure(settings);
    const log = await reload(server);
    assert.match(log, /not reloaded/);
    assert.match(log, cause);
  }
  configure("");
  writeFileSync(document, '{"openapi": "3.1.0", "paths": {');
  assert.match(await reload(server), /not reloaded.*api\.json/);
  assert.deepEqual(await toolNames(client), ["one"]);

  publish("two");
  await reload(server);
  assert.deepEqual(await toolNames(client), ["two"]);
});

test("a new address is logged by name, and the rest takes effect", async (t) => {
  const port = await freePort();
  const { flags, configure, publish } = files(t, `listen = "127.0.0.1:${port}"`);
  const server = await startServer("throughline-cli", { port, args: ["serve", ...flags] });
  t.after(() => server.stop());
  configure(`listen = "127.0.0.1:${await freePort()}"`);
  publish("two");
  for (let round = 0; round < 2; round++) assert.match(await reload(server), /`listen` has changed, which takes a restart/);
  assert.deepEqual(await toolNames(await connect(t, `${server.url}/mcp`)), ["two"]);
});

test("a reload adds a gate, and needs no issuer while the gate stays the same", async (t) => {
  const provider = await startOidcProvider();
  t.after(provider.stop);
  const { flags, configure, publish } = files(t, "");
  const server = await serve(t, flags);
  const token = await provider.clientToken({ resource: server.mcp });
  configure(`[gate]\nissuer = "${provider.issuer}"\naudience = "${server.mcp}"`);
  await reload(server);
  assert.equal((await fetch(server.mcp, { method: "POST" })).status, 401);

  await provider.stop();
  publish("two");
  await reload(server);
  assert.deepEqual(await toolNames(await connect(t, server.mcp, { token })), ["two"]);
});

test("a document at a URL is refreshed, and only a real change does anything", async (t) => {
  const part = { get: { operationId: "one" } };
  const state = { document: { openapi: "3.1.0", paths: { "/me": { $ref: "part" } } }, failing: "" };
  const api = await startRecorder(t, ({ target }) =>
    target === state.failing ? new Response(null, { status: 503 }) : Response.json(target === "/doc" ? state.document : part),
  );
  const server = await serve(t, ["--config", scratchFile(t, "throughline.toml", `openapi = "${api.url}/doc"\nrefresh_seconds = 1`)]);
  const { client, lists } = await follower(t, "auto", new StreamableHTTPClientTransport(new URL(server.mcp)));
  await until("a refresh", () => api.requests.length >= 4);
  for (state.failing of ["/part", "/doc"]) {
    await until("the failure", () => new RegExp(`${state.failing}: .*503.*last document stays`).test(server.output()));
    assert.deepEqual(await call(client, "one"), part);
  }
  assert.doesNotMatch(server.output(), /now serving/);

  state.failing = "";
  part.get.operationId = "two";
  await until("the new list", () => lists.length > 0);
  assert.deepEqual(lists, [["two"]]);
});

test("an API that is down keeps its tools and its count of calls through a reload of the others", async (t) => {
  const state = { isDown: false, release: () => {} };
  const released = new Promise((resolve) => (state.release = () => resolve(undefined)));
  const api = await startRecorder(t, async ({ target }) => {
    if (target === "/doc") return state.isDown ? new Response(null, { status: 503 }) : Response.json(documentOf("slow"));
    return released.then(() => Response.json({ ok: true }));
  });
  const shop = (place = "doc") => `limits.calls_in_flight = 2\n[apis.shop]\nopenapi = "${api.url}/${place}"`;
  const { flags, configure, publish } = files(t, shop());
  const server = await serve(t, flags);
  const client = await connect(t, server.mcp, { mode: "legacy" });
  const running = call(client, "shop_slow");
  await until("the call has arrived", () => api.requests.some(({ target }) => target === "/slow"));

  state.isDown = true;
  publish("two");
  assert.match(await reload(server), /shop: cannot fetch .*503.*last document stays/);
  assert.deepEqual(await toolNames(client), ["shop_slow", "two"]);
  assert.match(await refusal(client, "shop_slow"), /API is busy/);
  state.release();
  await running;

  configure(shop("no-document"));
  assert.match(await reload(server), /not reloaded.*shop: /);
  assert.deepEqual(await toolNames(client), ["shop_slow", "two"]);
});

/**
 * The program behind a real provider's gate and with an audit file, before an API that takes only that provider's tokens.
 * @param {TestContext} t
 * @param {number} tokenSeconds How long the API's tokens last.
 */
async function startTeam(t, tokenSeconds) {
  const [people, machines] = await Promise.all([
    startOidcProvider({ accounts: { ada: { roles: ["admin"] }, bob: {} } }),
    startOidcProvider({ tokenSeconds }),
  ]);
  for (const provider of [people, machines]) t.after(provider.stop);
  const [keys, audience] = [createRemoteJWKSet(new URL(`${machines.issuer}/jwks`)), "https://shop.test/"];
  /** @type {number[]} */
  const accepted = [];
  const api = await startRecorder(t, async ({ headers, body }) => {
    const verified = await jwtVerify(String(headers.authorization).replace("Bearer ", ""), keys, { audience }).catch(() => undefined);
    if (!verified) return new Response(null, { status: 401 });
    const { number } = JSON.parse(body.toString());
    accepted.push(number);
    // So that calls are running whenever a reload comes.
    await sleep(20);
    return Response.json({ number });
  });
  const requestBody = { content: { "application/json": { schema: { type: "object", properties: { number: { type: "integer" } } } } } };
  const paths = { "/orders": { post: { operationId: "order", requestBody } } };
  const shop = scratchFile(t, "shop.json", JSON.stringify({ openapi: "3.1.0", paths }));
  const [port, audit] = [await freePort(), scratchFile(t, "audit.jsonl", "")];
  const resource = `http://127.0.0.1:${port}/mcp`;
  const settings = `gate = { issuer = "${people.issuer}", audience = "${resource}" }
    audit = { file = '${audit}', arguments = true }
    [apis.shop]
    openapi = '${shop}'
    base_url = "${api.url}"
    upstream.oauth = { token_url = "${machines.tokenUrl}", client_id = "mcp", client_secret_env = "SECRET", resource = "${audience}" }
    `;
  const { flags, configure, publish } = files(t, `${NOWHERE}\n${settings}`);
  const server = await serve(t, flags, { port, env: { SECRET: machines.client.secret } });
  const [ada, bob] = await Promise.all(["ada", "bob"].map((name) => people.tokenFor(name, { resource })));
  const add = (more = "") => configure(`${NOWHERE}\n${settings}${more}`);
  return { server, tokens: { ada, bob }, issued: machines.issued, accepted, audit, add, publish };
}

test("a reload changes the rules, tells those whom that concerns, and keeps budgets and the API's token", async (t) => {
  const { server, tokens, issued, add } = await startTeam(t, 3600);
  const [ada, bob] = await Promise.all(
    [tokens.ada, tokens.bob].map((token) => {
      const requestInit = { headers: { authorization: `Bearer ${token}` } };
      return follower(t, "auto", new StreamableHTTPClientTransport(new URL(server.mcp), { requestInit }));
    }),
  );
  await call(bob.client, "shop_order", { number: 1 });

  const limit = "[limits]\ncalls_per_minute = 2\n";
  add(`${limit}[[rules]]\napis = ["shop"]\nclaims = { roles = "admin" }`);
  await reload(server);
  await until("Bob's new list", () => bob.lists.length === 1);
  await assert.rejects(call(bob.client, "shop_order", { number: 2 }));
  for (const number of [3, 4]) await call(ada.client, "shop_order", { number });

  add(limit);
  await reload(server);
  await until("Bob's old list", () => bob.lists.length === 2);
  await call(bob.client, "shop_order", { number: 5 });
  assert.match(await refusal(ada.client, "shop_order", { number: 6 }), /again/);
  assert.deepEqual([ada.lists, bob.lists], [[], [["one"], ["one", "shop_order"]]]);
  assert.equal(issued.length, 1);
});

test("under load, 50 reloads and several token expiries lose no call, and each has its whole audit lines", async (t) => {
  const { server, tokens, issued, accepted, audit, publish } = await startTeam(t, 3);
  const [MOST_CALLS, RELOADS] = [20_000, 50];
  const state = { sent: 0, isDone: false };
  t.after(() => (state.isDone = true));
  const callers = Array.from({ length: 8 }, async (_, position) => {
    const client = await connect(t, server.mcp, { token: tokens.ada, mode: ERAS[position % 2].mode });
    while (!state.isDone && state.sent < MOST_CALLS) {
      const number = state.sent++;
      assert.deepEqual(await call(client, "shop_order", { number }), { number });
    }
  });
  const reloading = async () => {
    for (let round = 1; round <= RELOADS; round++) {
      const before = state.sent;
      await Promise.all([until("more calls", () => state.sent > before + 8), sleep(180)]);
      publish(...["one", "two"].slice(round % 2));
      // As a log rotation does it.
      if (round === RELOADS / 2) renameSync(audit, `${audit}.1`);
      assert.match(await reload(server), new RegExp(`reloaded; now serving ${3 - (round % 2)} tools`));
    }
    await until("the fourth token", () => issued.length >= 4);
    state.isDone = true;
  };
  await Promise.all([...callers, reloading()]);
  assert.equal(await server.stop(), 0);

  const all = Array.from({ length: state.sent }, (_, number) => number);
  const sorted = (/** @type {number[]} */ numbers) => numbers.toSorted((a, b) => a - b);
  assert.deepEqual(sorted(accepted), all);
  const texts = [`${audit}.1`, audit].map((file) => readFileSync(file, "utf8"));
  assert.ok(texts.every((text) => text.endsWith("\n")));
  const records = texts.join("").trimEnd().split("\n").map((line) => JSON.parse(line));
  const summaries = Object.groupBy(records, ({ subject, tool, outcome }) => `${subject} ${tool} ${outcome}`);
  assert.deepEqual(Object.keys(summaries), ["ada shop_order sending", "ada shop_order ok"]);
  for (const lines of Object.values(summaries)) assert.deepEqual(sorted((lines ?? []).map((line) => line.arguments.number)), all);
  t.diagnostic(`${state.sent} calls, ${RELOADS} reloads, ${issued.length} tokens`);
});

test("a refresh builds from the files of the last good load, whatever has become of them", async (t) => {
  let page = "a";
  const wiki = await startRecorder(t, () => Response.json(documentOf(page)));
  const settings = `${NOWHERE}\n[apis.wiki]\nopenapi = "${wiki.url}/doc"\nrefresh_seconds = 1`;
  const { flags, document, configure, publish } = files(t, settings);
  const part = join(dirname(document), "part.json");
  writeFileSync(part, JSON.stringify({ get: { operationId: "one" } }));
  writeFileSync(document, JSON.stringify({ openapi: "3.1.0", paths: { "/one": { $ref: "part.json" } } }));
  const server = await serve(t, flags);
  const client = await connect(t, server.mcp, { mode: "legacy" });
  configure(`${settings}\n[[rules]`);
  for (const [next, edit] of /** @type {const} */ ([
    ["b", () => writeFileSync(part, JSON.stringify({ get: { operationId: "admin" } }))],
    ["c", () => writeFileSync(document, "{")],
    ["d", () => publish("one", "admin")],
  ])) {
    edit();
    assert.match(await reload(server), /not reloaded/);
    const before = server.output().length;
    page = next;
    await until("the refresh", () => server.output().slice(before).includes("has changed"));
    assert.deepEqual(await toolNames(client), ["one", `wiki_${next}`]);
  }
  configure(settings);
  await reload(server);
  assert.deepEqual(await toolNames(client), ["admin", "one", "wiki_d"]);
});

test("a rule for all APIs gets one's last document and another's new one", async (t) => {
  const ids = { a: ["secret"], b: ["two"] };
  const host = await startRecorder(t, ({ target }) => {
    const paths = ids[target === "/a" ? "a" : "b"].map((id) => [`/${id}`, { get: { operationId: id } }]);
    return Response.json({ openapi: "3.1.0", paths: Object.fromEntries(paths) });
  });
  const apis = ["a", "b"].map((name) => `[apis.${name}]\nopenapi = "${host.url}/${name}"\n`).join("");
  /** @param {string} id */
  const rule = (id) => `[[rules]]\noperations = ["${id}"]\nconfirm = true\n`;
  const file = scratchFile(t, "two.toml", apis + rule("secret"));
  const server = await serve(t, ["--config", file]);
  Object.assign(ids, { a: ["renamed"], b: ["two", "three"] });
  writeFileSync(file, apis + rule("secret") + rule("three"));
  assert.match(await reload(server), /a: its new document cannot be used/);
  assert.deepEqual(await toolNames(await connect(t, server.mcp)), ["a_secret", "b_three", "b_two"]);
});

test("a document at a URL that cannot be used holds up no reload of the rest", async (t) => {
  /** @type {Record<string, object>} */
  const documents = { "/wiki": documentOf("a"), "/blog": documentOf("a"), "/new": documentOf() };
  const api = await startRecorder(t, ({ target }) => Response.json(documents[target]));
  /** @param {string[]} names */
  const apis = (...names) => names.map((name) => `[apis.${name}]\nopenapi = "${api.url}/${name}"`).join("\n");
  const { flags, configure, publish } = files(t, apis("wiki", "blog"));
  const server = await serve(t, flags);
  const client = await connect(t, server.mcp, { mode: "legacy" });

  Object.assign(documents, { "/wiki": documentOf(), "/blog": documentOf("b") });
  publish("two");
  assert.match(await reload(server), /wiki: its new document cannot be used: .*no operations.*; its last document stays in use/);
  assert.deepEqual(await toolNames(client), ["blog_b", "two", "wiki_a"]);

  configure(apis("wiki", "blog", "new"));
  publish("three");
  assert.match(await reload(server), /new: its new document cannot be used: .*; its tools are left out/);
  assert.deepEqual(await toolNames(client), ["blog_b", "three", "wiki_a"]);

  configure(`select.tags = ["absent"]\n${apis("wiki", "blog")}`);
  assert.match(await reload(server), /not reloaded[^]*absent/);
});
