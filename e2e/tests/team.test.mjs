// The manual's team deployment: a real Gitea and a FastAPI application in one process, behind a real OpenID provider.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { connectUser, overHttp } from "../support/asking.mjs";
import { ERAS, call, connect, refusal, toolNames } from "../support/clients.mjs";
import { startGitea } from "../support/gitea.mjs";
import { startOidcProvider } from "../support/oidc-provider.mjs";
import { ROOT, promtool } from "../support/programs.mjs";
import { freePort, startPython } from "../support/servers.mjs";
import { auditLines, run, scratchFile, serve } from "../support/throughline.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

const PAGE = readFileSync(join(ROOT, "docs", "team.md"), "utf8");
/** @param {string} language */
const block = (language) => PAGE.split("```" + language)[1].split("```")[0];

const RESOURCE = "https://mcp.example.com/mcp";
const accounts = { reader: { roles: ["reader"] }, writer: { roles: ["writer"] }, admin: { roles: ["admin"] }, outsider: {} };
const PANTRY_KEY = "key-of-the-pantry";
const [gitea, pantry, provider] = await Promise.all([
  startGitea(),
  startPython("e2e/servers/fastapi_app.py", { env: { PANTRY_KEY } }),
  startOidcProvider({ accounts, scopes: ["write"] }),
]);
after(() => Promise.all([gitea.stop(), pantry.stop(), provider.stop()]));
const env = { GITEA_TOKEN: gitea.token, PANTRY_KEY };
const tokens = {
  // The provider grants the scope to whoever asks for it, as clients do by themselves.
  reader: await provider.tokenFor("reader", { resource: RESOURCE, scope: "write" }),
  admin: await provider.tokenFor("admin", { resource: RESOURCE, scope: "write" }),
  outsider: await provider.tokenFor("outsider", { resource: RESOURCE, scope: "write" }),
  writerWithoutScope: await provider.tokenFor("writer", { resource: RESOURCE }),
};

/**
 * The page's file, with the addresses of this test's servers.
 * @param {TestContext} t
 * @param {(text: string) => string} [edit]
 */
async function settings(t, edit = (text) => text) {
  const metrics = `127.0.0.1:${await freePort()}`;
  const text = block("toml")
    .replace("127.0.0.1:9465", metrics)
    .replace("https://id.example.com", provider.issuer)
    .replaceAll("https://git.example.com", gitea.url)
    .replaceAll("https://pantry.example.com", pantry.url);
  const file = scratchFile(t, "team.toml", edit(text));
  return { file, audit: join(dirname(file), "audit.jsonl"), metrics: `http://${metrics}/metrics` };
}

/**
 * @param {TestContext} t
 * @param {(text: string) => string} [edit]
 */
async function deploy(t, edit) {
  const made = await settings(t, edit);
  return { ...made, ...(await serve(t, ["--config", made.file], { env })) };
}

/** @param {Record<string, unknown>[]} lines */
const brief = (lines) => lines.map(({ subject, tool, outcome, status }) => `${subject} ${tool} ${outcome} ${status}`);

test("the page's commands work", async (t) => {
  const { file } = await settings(t);
  const printed = [];
  for (const [, line] of PAGE.matchAll(/^ +throughline (?!serve)(.*)$/gm)) {
    const { code, stdout, stderr } = await run(line.split(" ").map((word) => word.replace("team.toml", file)), env);
    assert.equal(code, 0, stderr);
    printed.push(stdout);
  }
  const [hits, user, verdict] = printed;
  assert.match(hits, /git_userGetCurrent/);
  assert.deepEqual([JSON.parse(user).login, JSON.parse(user).email], ["alice", undefined]);
  assert.match(verdict, /^ok: /m);
});

test("a name is dropped at any depth, unless its path starts at the root", async (t) => {
  for (const [path, isShown] of [["$.email", true], ["email", false], ["data.email", false]]) {
    const { file } = await settings(t, (text) => `${text}\n[[rules]]\napis = ["git"]\ndrop = ["${path}"]`);
    const { stdout } = await run(["call", "--config", file, "git_userSearch", '{"q":"alice"}'], env);
    assert.equal("email" in JSON.parse(stdout).data[0], isShown);
  }
});

test("a scope that the gate does not advertise is a warning", async (t) => {
  /** @param {string} scope @param {string[]} flags */
  const check = async (scope, ...flags) => {
    const { file } = await settings(t, (text) => text.replace('\nscopes = ["write"]', `\nscopes = ["${scope}"]`));
    return run(["check", "--config", file, ...flags], env);
  };
  const [right, misspelt, strict] = await Promise.all([check("write"), check("wirte"), check("wirte", "--strict")]);
  assert.deepEqual([right.code, misspelt.code, strict.code], [0, 0, 1]);
  assert.doesNotMatch(right.stderr, /advertise/);
  assert.match(misspelt.stderr, /^warning: rule 2: .*`wirte`.*`optional_scopes`/m);
});

test("a token for another audience is logged once, with the audience that was expected", async (t) => {
  const server = await deploy(t);
  const stray = await provider.tokenFor("admin", { resource: "https://other.example.com/mcp" });
  for (const token of [undefined, stray, stray, stray, "opaque-token"]) {
    const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" });
    assert.equal((await fetch(server.mcp, { method: "POST", headers, body })).status, 401);
  }
  await server.stop();
  assert.deepEqual(server.output().match(/(?<=the gate refused a request: ).*(?= \()/g), [
    `the token is for another audience; \`audience\` expects \`${RESOURCE}\``,
    "the token is not a signed JSON Web Token",
  ]);
  for (const secret of [...stray.split("."), "opaque-token"]) assert.ok(!server.output().includes(secret));
});

test("a reader and an administrator get different lists", async (t) => {
  const server = await deploy(t, (text) => `compact = false\n${text}`);
  const [reader, admin, outsider] = await Promise.all(
    Object.values(tokens).map(async (token) => toolNames(await connect(t, server.mcp, { token }))),
  );
  const some = ["git_repoGet", "pantry_get_jar", "git_createCurrentUserRepo", "pantry_put_jar", "git_adminSearchUsers"];
  assert.deepEqual(some.filter((name) => reader.includes(name)), some.slice(0, 2));
  assert.deepEqual(some.filter((name) => admin.includes(name)), some);
  assert.deepEqual(outsider, []);
  const metadata = await (await fetch(`${server.url}/.well-known/oauth-protected-resource/mcp`)).json();
  assert.deepEqual(metadata.scopes_supported, ["write"]);
});

for (const { mode } of ERAS) {
  test(`the reader's write is refused and recorded, directly and through the search mode, negotiating ${mode}`, async (t) => {
    const server = await deploy(t, (text) => text.replace("[audit]", "[audit]\narguments = true"));
    const reader = await connect(t, server.mcp, { token: tokens.reader, mode });
    const admin = await connect(t, server.mcp, { token: tokens.admin, mode });
    const writer = await connect(t, server.mcp, { token: tokens.writerWithoutScope, mode });
    const [create, name] = ["git_createCurrentUserRepo", `notes-${mode}`];
    const repo = { owner: "alice", repo: name };
    const lacksScope = { requiredScope: "write" };

    await assert.rejects(reader.callTool({ name: create, arguments: { name } }), { message: /^Unknown tool/ });
    assert.match(await refusal(reader, "call_write_tool", { name: create, arguments: { name } }), /^Unknown tool/);
    await assert.rejects(writer.callTool({ name: create, arguments: { name } }), lacksScope);
    await assert.rejects(writer.callTool({ name: "call_write_tool", arguments: { name: create, arguments: { name } } }), lacksScope);
    assert.match(await refusal(reader, "git_repoGet", repo), /404/);
    assert.match(await refusal(reader, "call_read_tool", { name: "git_adminSearchUsers" }), /^Unknown tool/);
    for (const client of [reader, admin]) {
      const found = JSON.stringify(await call(client, "search_tools", { query: "create a repository" }));
      assert.equal(found.includes(create), client === admin);
    }
    await call(admin, "call_write_tool", { name: create, arguments: { name, description: tokens.admin } });
    const { owner } = await call(reader, "git_repoGet", repo);
    assert.deepEqual(owner, { login: "alice" });
    assert.match(await refusal(admin, "git_repoDelete", repo), /confirmation/);
    const { client: asked, user } = await connectUser(t, overHttp(server.mcp, tokens.admin), mode);
    await call(asked, "pantry_put_jar", { name, label: "rice", grams: 1 });
    assert.equal(user.shown.length, 1);

    assert.equal(await server.stop(), 0);
    const lines = auditLines(server.audit);
    assert.deepEqual(brief(lines), [
      `reader ${create} refused null`,
      `reader ${create} refused null`,
      `writer ${create} refused null`,
      `writer ${create} refused null`,
      "reader git_repoGet error 404",
      "reader git_adminSearchUsers refused null",
      "reader search_tools ok null",
      "admin search_tools ok null",
      `admin ${create} ok 201`,
      "reader git_repoGet ok 200",
      "admin git_repoDelete declined null",
      "admin pantry_put_jar input_required null",
      "admin pantry_put_jar ok 200",
    ]);
    assert.deepEqual(Object.keys(lines[8]), [...Object.keys(JSON.parse(block("json"))), "arguments"]);
    assert.deepEqual([lines[8].arguments, lines[8].address], [{ name, description: "(redacted)" }, "127.0.0.1"]);
  });
}

test("a caller past its limit is told when to try again, and promtool accepts the metrics", async (t) => {
  const server = await deploy(t, (text) => text.replace("calls_per_minute = 600", "calls_per_minute = 2"));
  const [reader, admin] = await Promise.all([tokens.reader, tokens.admin].map((token) => connect(t, server.mcp, { token })));
  await call(reader, "git_getVersion");
  await refusal(reader, "call_read_tool", { name: 'made-up"\n' });
  assert.match(await refusal(reader, "git_getVersion"), /try again in \d+ s/);
  await call(admin, "git_getVersion");

  const metrics = await (await fetch(server.metrics)).text();
  /** @param {string} input */
  const check = (input) => spawnSync(promtool(), ["check", "metrics"], { input, encoding: "utf8" });
  assert.deepEqual([check(metrics).status, check(metrics).stderr], [0, ""]);
  assert.notEqual(check(metrics.replaceAll("# HELP", "#")).status, 0);
  assert.deepEqual(metrics.match(/^throughline_calls_total.*/gm)?.sort(), [
    'throughline_calls_total{method="tools/call",tool="(unknown)",outcome="unknown"} 1',
    'throughline_calls_total{method="tools/call",tool="git_getVersion",outcome="ok"} 2',
    'throughline_calls_total{method="tools/call",tool="git_getVersion",outcome="rate_limited"} 1',
  ]);
  for (const [name] of PAGE.matchAll(/throughline_\w+/g)) assert.ok(metrics.includes(`# TYPE ${name} `), name);
  assert.match(metrics, /^throughline_result_bytes_total\{.*outcome="ok"\} [1-9]/m);
  assert.equal((await fetch(`${server.url}/metrics`)).status, 404);
});
