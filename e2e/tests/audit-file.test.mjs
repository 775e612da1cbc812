// The program's audit file: under load, through a rotation, and when it cannot be written.
import assert from "node:assert/strict";
import { existsSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { call, connect, refusal, toolNames } from "../support/clients.mjs";
import { until } from "../support/hubs.mjs";
import { startOidcProvider } from "../support/oidc-provider.mjs";
import { freePort, startProcess } from "../support/servers.mjs";
import { auditLines, program, run, scratchFile, serve, startRecorder } from "../support/throughline.mjs";

const DOCUMENT = "openapi: 3.1.0\npaths: {/notes: {get: {operationId: list}, post: {operationId: add}}}";

/**
 * @param {import("node:test").TestContext} t
 * @param {() => Response | Promise<Response>} [answer]
 */
async function prepare(t, answer) {
  const api = await startRecorder(t, answer);
  const config = scratchFile(t, "throughline.toml", "audit.file = 'audit.jsonl'");
  const flags = ["--config", config, "--openapi", scratchFile(t, "api.yaml", DOCUMENT), "--base-url", api.url];
  return { api, flags, file: join(dirname(config), "audit.jsonl") };
}

/** @param {string} file */
const outcomes = (file) => auditLines(file).map(({ tool, outcome }) => `${tool} ${outcome}`);

test("each call has one whole line, although the file is rotated meanwhile", async (t) => {
  const { flags, file } = await prepare(t);
  const server = await serve(t, flags);
  const client = await connect(t, server.mcp);
  const load = async () => {
    for (let turn = 0; turn < 20; turn++) await call(client, turn % 2 ? "add" : "list");
  };
  const loading = Promise.all(Array.from({ length: 16 }, load));
  await until("some calls are recorded", () => outcomes(file).length > 0);
  renameSync(file, `${file}.1`);
  await loading;
  await call(client, "list");
  await until("there is a new file", () => existsSync(file));
  assert.equal(await server.stop(), 0);
  const [before, since] = [auditLines(`${file}.1`), auditLines(file)];
  assert.ok(since.length > 0 && since.every((line) => !("arguments" in line)));
  assert.equal(before.length + since.length, 16 * 20 + 1);
});

test("even the first write is refused if the file takes nothing, and its record is kept until it does", async (t) => {
  const { api, flags, file } = await prepare(t);
  symlinkSync("/dev/full", file);
  const server = await serve(t, flags);
  const client = await connect(t, server.mcp);
  assert.match(await refusal(client, "add"), /audit trail/);
  await call(client, "list");
  assert.deepEqual(api.requests.map(({ method }) => method), ["GET"]);

  rmSync(file);
  await until("the records have been written", () => existsSync(file) && outcomes(file).length === 2);
  await call(client, "add");
  assert.equal(await server.stop(), 0);
  assert.deepEqual(outcomes(file), ["add audit_unavailable", "list ok", "add ok"]);
});

test("a file that fills up in the middle of a line keeps whole lines, and the exit tells of the lost ones", async (t) => {
  const { flags, file } = await prepare(t);
  const port = await freePort();
  const limited = ["-c", `trap "" XFSZ; ulimit -f 2; exec "$0" "$@"`, program(), "serve", "--listen", `127.0.0.1:${port}`];
  const server = await startProcess("sh", { args: [...limited, ...flags], port });
  t.after(() => server.stop());
  const client = await connect(t, `${server.url}/mcp`);
  for (let turn = 0; turn < 20; turn++) await call(client, "list");
  assert.match(await refusal(client, "add"), /audit trail/);
  assert.equal(await server.stop(), 1);
  const written = auditLines(file).length;
  assert.ok(written > 0);
  await until("the loss is logged", () => server.output().includes(`${22 - written} audit records could not be written`));
});

test("a write that is cut off by the server's end has a record, in a file that a crash and a deletion have met", async (t) => {
  const { api, flags, file } = await prepare(t, () => new Promise(() => {}));
  writeFileSync(file, '{"time":"20');
  const server = await serve(t, flags);
  assert.throws(() => auditLines(file), SyntaxError);
  rmSync(file);
  const client = await connect(t, server.mcp);
  call(client, "add").catch(() => {});
  await until("the call has arrived", () => api.requests.length === 1);
  process.kill(Number(server.pid), "SIGTERM");
  await until("it is stopping", () => server.output().includes("stopping"));
  await server.stop();
  assert.deepEqual(auditLines(file).map((line) => [line.outcome, line.may_have_written]), [["cancelled", true]]);
});

test("calls over stdio are recorded, and a file that cannot be opened stops the start", async (t) => {
  const { flags, file } = await prepare(t);
  const request = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "add" } });
  assert.equal((await run(["serve", "--stdio", ...flags], {}, `${request}\n`)).code, 0);
  assert.deepEqual(outcomes(file), ["add ok"]);

  rmSync(file);
  symlinkSync("absent/audit.jsonl", file);
  const { code, stderr } = await run(["serve", "--stdio", ...flags]);
  assert.ok(code === 1 && stderr.includes("cannot open the audit file"), stderr);
});

test("a rule may wait for its API's document, and holds when that arrives", async (t) => {
  let status = 503;
  const late = await startRecorder(t, () => new Response(DOCUMENT, { status }));
  const { flags } = await prepare(t);
  const api = `[apis.late]\nopenapi = "${late.url}/doc"\nbase_url = "${late.url}"`;
  writeFileSync(flags[1], `${api}\n[[rules]]\napis = ["late"]\noperations = ["add"]\nconfirm = true`);
  const client = await connect(t, (await serve(t, flags)).mcp);
  assert.deepEqual(await toolNames(client), ["add", "list"]);
  status = 200;
  await until("it has joined", () => client.callTool({ name: "late_list" }).then(() => true, () => false));
  assert.match(await refusal(client, "late_add"), /confirmation/);
});

test("a reload brings new rules, unless its file has a rule that matches nothing or another audit file", async (t) => {
  const { flags, file } = await prepare(t);
  const server = await serve(t, flags);
  const client = await connect(t, server.mcp);
  for (const [name, operation, news] of [
    ["other.jsonl", "add", "`[audit]` has changed"],
    ["audit.jsonl", "ad", "rule 1: the operation `ad`"],
    ["audit.jsonl", "add", "reloaded; now serving"],
  ]) {
    await call(client, "add");
    writeFileSync(flags[1], `audit.file = "${name}"\n[[rules]]\noperations = ["${operation}"]\nconfirm = true`);
    process.kill(Number(server.pid), "SIGHUP");
    await until(news, () => server.output().includes(news));
  }
  assert.match(await refusal(client, "add"), /confirmation/);
  await server.stop();
  assert.deepEqual(outcomes(file), ["add ok", "add ok", "add ok", "add declined"]);
});

test("a missing document does not excuse a misspelt rule that may cover a served API", async (t) => {
  const late = await startRecorder(t, () => new Response(null, { status: 503 }));
  const shop = `[apis.shop]\nopenapi = '${scratchFile(t, "shop.yaml", DOCUMENT)}'\nbase_url = "${late.url}"`;
  const apis = `${shop}\n[apis.late]\nopenapi = "${late.url}/doc"`;
  /** @param {string} rule */
  const start = (rule) => run(["serve", "--stdio", "--config", scratchFile(t, "team.toml", `${apis}\n[[rules]]\n${rule}`)]);
  for (const rule of ['tags = ["admn"]\nconfirm = true', 'apis = ["shop", "late"]\npaths = ["/ntes"]\ndrop = ["a"]', 'exclude = ["ownr"]']) {
    const { code, stderr } = await start(rule);
    assert.equal(code, 1, rule);
    assert.match(stderr, /rule 1: .*`(admn|\/ntes|ownr)`.*missing document of `late`.*`apis`/);
  }
  for (const rule of ['methods = ["DELETE"]\nconfirm = true', 'apis = ["shop", "late"]\npaths = ["/notes"]\ndrop = ["a"]', 'tags = ["slow"]\ntimeout_seconds = 5']) {
    const { code, stderr } = await start(rule);
    assert.equal(code, 0, stderr);
  }
});

test("the lines of guests and of calls past the limit have no arguments", async (t) => {
  const provider = await startOidcProvider();
  t.after(provider.stop);
  const { flags, file } = await prepare(t);
  const port = await freePort();
  const gate = `[gate]\nissuer = "${provider.issuer}"\naudience = "http://127.0.0.1:${port}/mcp"\nanonymous = "tools"`;
  writeFileSync(flags[1], `audit = { file = "audit.jsonl", arguments = true }\nlimits.calls_per_minute = 1\n${gate}`);
  const server = await serve(t, flags, { port });
  const member = await connect(t, server.mcp, { token: await provider.clientToken({ resource: server.mcp }) });
  await call(await connect(t, server.mcp), "list");
  await call(member, "list");
  await refusal(member, "list");
  await server.stop();
  const lines = auditLines(file).map((line) => [line.outcome, "arguments" in line]);
  assert.deepEqual(lines, [["ok", false], ["ok", true], ["rate_limited", false]]);
});

test("check finds an audit file that cannot be made, and makes none", async (t) => {
  const { flags, file } = await prepare(t);
  assert.equal((await run(["check", ...flags])).code, 0);
  assert.ok(!existsSync(file));
  for (const [name, cause] of [["missing/audit.jsonl", "its folder does not exist"], [".", "names a folder"], ["logs/", "names a folder"]]) {
    writeFileSync(flags[1], `audit.file = "${name}"`);
    const { code, stderr } = await run(["check", ...flags]);
    assert.ok(code === 1 && stderr.includes(cause), stderr);
  }
});
