// The program among an operator's tools: a real OTLP receiver, JSON logs, probes and metrics.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { globSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { setUp } from "../support/bridge.mjs";
import { ERAS, call, connect, refusal } from "../support/clients.mjs";
import { until } from "../support/hubs.mjs";
import { startOidcProvider } from "../support/oidc-provider.mjs";
import { E2E, PYTHON, ROOT } from "../support/programs.mjs";
import { freePort, startProcess, startPython, startRedis } from "../support/servers.mjs";
import { auditLines, run, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

const RESOURCE = "https://mcp.example.com/mcp";
const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
const parameters = ["X-User", "x_user"].map((name) => ({ name, in: "header", schema: { type: "string" } }));
const DOCUMENT = { openapi: "3.1.0", paths: { "/orders": { get: { operationId: "orders", parameters } } } };
const accounts = { "zoë 1": { email: "zoe@example.com", realm_access: { roles: ["buyer"] }, phone: "555" } };

const [grpc, http] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
const [rotel] = globSync(join(E2E, ".venv/lib/*/site-packages/rotel/rotel-agent"));
const printing = "--exporter blackhole --debug-log traces --debug-log metrics --debug-log-verbosity detailed".split(" ");
const receiver = await startProcess(rotel, {
  args: ["start", "--otlp-grpc-endpoint", grpc, "--otlp-http-endpoint", http, ...printing],
  ready: /Starting Rotel/,
});
const OTLP = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://${http}`, OTEL_BSP_SCHEDULE_DELAY: "100", NO_PROXY: "127.0.0.1" };
const [pantry, provider] = await Promise.all([
  startPython("e2e/servers/fastapi_app.py", {
    env: { ...OTLP, FASTAPI_OTEL_AUTO_CONFIGURE: "true", OTEL_METRICS_EXPORTER: "none", OTEL_LOGS_EXPORTER: "none" },
  }),
  startOidcProvider({ accounts }),
]);
after(async () => {
  await Promise.all([pantry.stop(), provider.stop()]);
  await receiver.stop();
});

/** @param {string} trace The id of the trace whose spans are wanted. */
function spansOf(trace) {
  const spans = receiver.output().matchAll(/Trace ID +: (\w+)\s+Parent ID +: (\w*)\s+ID +: (\w+)\s+Name +: (.*)\s+Kind +: SPAN_KIND_(\w+)/g);
  return [...spans].filter((span) => span[1] === trace).map(([, , parent, id, name, kind]) => ({ parent, id, name: `${kind} ${name}` }));
}

/**
 * An API of one operation, and the flags that serve it with these settings.
 * @param {TestContext} t
 * @param {string} settings
 * @param {() => Response} [answer]
 */
async function shop(t, settings, answer = () => Response.json({ ok: true })) {
  const api = await startRecorder(t, ({ target }) => (target === "/openapi.json" ? Response.json(DOCUMENT) : answer()));
  const text = settings.replace("https://id.example.com", provider.issuer).replace("https://shop.example.com", api.url);
  const config = scratchFile(t, "throughline.toml", text);
  return { api, config, flags: ["--config", config, "--openapi", `${api.url}/openapi.json`], audit: join(dirname(config), "audit.jsonl") };
}

/** @param {{ url: string }} server @param {string} path */
async function probe(server, path) {
  const response = await fetch(server.url + path);
  return `${response.status} ${await response.text()}`;
}

/** @param {{ url: string }} server @param {RegExp} expected */
async function readiness(server, expected) {
  await until(`/ready answers ${expected}`, async () => expected.test(await probe(server, "/ready")));
  assert.match(await probe(server, "/health"), /^200/);
}

const PROTOCOLS = [{}, { OTEL_EXPORTER_OTLP_PROTOCOL: "grpc", OTEL_EXPORTER_OTLP_ENDPOINT: `http://${grpc}` }];
for (const [index, { mode, revision }] of ERAS.entries()) {
  test(`one trace spans a client of ${revision}, the program and the API, over ${index ? "gRPC" : "HTTP"}`, async (t) => {
    const config = scratchFile(t, "throughline.toml", "audit.file = 'audit.jsonl'");
    const env = /** @type {Record<string, string>} */ ({ ...OTLP, ...PROTOCOLS[index], OTEL_SERVICE_NAME: `mcp-${mode}`, RUST_LOG: "warn" });
    const server = await serve(t, ["--config", config, "--openapi", `${pantry.url}/openapi.json`], { env });
    const client = [join(E2E, "tests", "traced_client.py"), server.mcp, mode];
    const trace = (await promisify(execFile)(PYTHON, client, { env: { ...process.env, ...OTLP } })).stdout.trim();
    assert.equal(await server.stop(), 0);

    const expected = ["INTERNAL turn", "CLIENT MCP send tools/call get_recipe", "SERVER tools/call get_recipe", "CLIENT GET /jars/{name}/recipe", "SERVER GET /jars/{name}/recipe"];
    await until("the receiver has every span", () => expected.every((name) => spansOf(trace).some((span) => span.name === name)));
    const chain = expected.map((name) => spansOf(trace).find((span) => span.name === name));
    assert.deepEqual(chain.map((span) => span?.parent), ["", ...chain.slice(0, -1).map((span) => span?.id)]);
    assert.equal(auditLines(join(dirname(config), "audit.jsonl"))[0].trace_id, trace);

    const own = () => receiver.output().split(/^(?=Resource(?:Spans|Metrics) #)/m).filter((part) => part.includes(`Str(mcp-${mode})`)).join("");
    await until("the receiver has the metrics", () => /throughline_calls_total[^]*?tool: Str\(get_recipe\)[^]*?Value: 1\n/.test(own()));
    assert.doesNotMatch(own(), /plum/);
  });
}

test("calls go on while the collector never answers, and the program still ends", async (t) => {
  const collector = await startRecorder(t, () => new Promise(() => {}));
  const { flags } = await shop(t, "");
  const server = await serve(t, flags, { env: { ...OTLP, OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_BSP_MAX_QUEUE_SIZE: "8", OTEL_EXPORTER_OTLP_TIMEOUT: "600000" } });
  const client = await connect(t, server.mcp);
  await call(client, "orders");
  await until("an export hangs", () => collector.requests.length > 0);
  for (let turn = 0; turn < 50; turn++) await call(client, "orders");
  assert.equal(await server.stop(), 0);
});

test("a variable that cannot work stops the start, and is named", async (t) => {
  const { flags } = await shop(t, "");
  for (const [name, value] of [["OTEL_EXPORTER_OTLP_ENDPOINT", "collector:4318"], ["OTEL_EXPORTER_OTLP_PROTOCOL", "thrift"]]) {
    const { code, stderr } = await run(["serve", "--stdio", "--log-format", "json", ...flags], { ...OTLP, [name]: value });
    assert.deepEqual([code, JSON.parse(stderr).level], [1, "ERROR"]);
    assert.match(JSON.parse(stderr).message, new RegExp(`^${name} is`));
  }
});

test("with the page's settings, the API learns who calls, and every line of output is JSON", async (t) => {
  const page = readFileSync(join(ROOT, "docs", "operating.md"), "utf8");
  const { api, flags } = await shop(t, page.split("```toml")[1].split("```")[0]);
  const env = { SHOP_TOKEN: "token-of-the-shop" };
  const server = await serve(t, [...flags, "--log-format", "json"], { env });
  const headers = { "x-user": "root", traceparent: `00-${TRACE}-00f067aa0ba902b7-01` };
  const client = await connect(t, server.mcp, { token: await provider.tokenFor("zoë 1", { resource: RESOURCE }), headers });
  const { tools } = await client.listTools();
  assert.doesNotMatch(JSON.stringify(tools.find(({ name }) => name === "orders")), /x.user/i);
  await refusal(client, "orders", { "X-User": "root" });
  await call(client, "orders");
  assert.deepEqual(api.requests.slice(-1).map(({ headers }) => [headers["x-user"], headers.x_user]), [["zo%C3%AB%201", undefined]]);
  assert.equal(await server.stop(), 0);

  const lines = server.output().trim().split("\n").map((line) => JSON.parse(line));
  assert.ok(lines.some(({ level, message }) => level === "INFO" && /^serving/.test(message)));
  const { subject, client_id, trace_id, claims } = lines.find(({ outcome }) => outcome === "ok");
  assert.deepEqual([subject, client_id, trace_id], ["zoë 1", provider.client.id, TRACE]);
  assert.deepEqual(claims, { email: "zoe@example.com", "realm_access.roles": ["buyer"] });
});

test("what cannot work over stdio or with no gate is refused at the start", async (t) => {
  for (const [settings, cause] of [["audit.file = '-'", "belongs to the client"], ["upstream.subject_header = 'X-User'", "needs to know who calls"]]) {
    const { code, stderr } = await run(["serve", "--stdio", ...(await shop(t, settings)).flags]);
    assert.ok(code === 1 && stderr.includes(cause), stderr);
  }
});

test("metrics count an API's failures, reloads and refused tokens", async (t) => {
  const address = `127.0.0.1:${await freePort()}`;
  const settings = `metrics_listen = "${address}"\ngate = { issuer = "https://id.example.com", audience = "${RESOURCE}" }`;
  const statuses = [503, 404];
  const { api, config, flags } = await shop(t, settings, () => new Response("no", { status: statuses.shift() }));
  const server = await serve(t, flags);
  const client = await connect(t, server.mcp, { token: await provider.tokenFor("zoë 1", { resource: RESOURCE }) });
  await refusal(client, "orders");
  await refusal(client, "orders");
  await assert.rejects(connect(t, server.mcp, { token: "forged", mode: "legacy" }));
  await assert.rejects(connect(t, server.mcp, { mode: "legacy" }));
  for (const ending of [/ reloaded/, /not reloaded/]) {
    process.kill(Number(server.pid), "SIGHUP");
    await until("the reload's end", () => ending.test(server.output()));
    writeFileSync(config, "broken");
  }
  api.stop();
  await refusal(client, "orders");

  const text = await (await fetch(`http://${address}/metrics`)).text();
  assert.deepEqual(text.match(/^throughline_(api|reloads|refused).*/gm)?.sort(), [
    'throughline_api_failures_total{api="default",cause="503"} 1',
    'throughline_api_failures_total{api="default",cause="no_answer"} 1',
    'throughline_refused_tokens_total{reason="invalid_token"} 1',
    'throughline_reloads_total{cause="signal",outcome="failed"} 1',
    'throughline_reloads_total{cause="signal",outcome="ok"} 1',
  ]);
  await readiness(server, /^200 ok/);
});

test("it is not ready while its audit file takes nothing", async (t) => {
  const { flags, audit } = await shop(t, "audit.file = 'audit.jsonl'");
  symlinkSync("/dev/full", audit);
  const server = await serve(t, flags);
  await call(await connect(t, server.mcp), "orders");
  await readiness(server, /^503 not ready, because of the audit trail$/);
  rmSync(audit);
  await readiness(server, /^200 ok/);
});

test("it is not ready while its sign-in store is down", async (t) => {
  const { port, apiKeys, env, write } = await setUp(t);
  let redis = await startRedis();
  t.after(() => redis.stop());
  const flags = write('redis_url_env = "REDIS_URL"', { top: `state_key_env = "STATE_KEY"\n${apiKeys}` });
  const server = await serve(t, flags, { port, env: { ...env, REDIS_URL: redis.url } });
  await readiness(server, /^200 ok/);
  await redis.stop();
  await readiness(server, /^503 not ready, because of the sign-in store$/);
  redis = await startRedis(redis.port);
  await readiness(server, /^200 ok/);
});
