// What `check` and `tools` tell an operator before anything is served.
import assert from "node:assert/strict";
import { test } from "node:test";
import { freePort } from "../support/servers.mjs";
import { run, scratchFile, startRecorder } from "../support/throughline.mjs";

/** @param {Record<string, unknown>} properties */
const gives = (properties) => ({ 200: { content: { "application/json": { schema: { type: "object", properties } } } } });
const text = { type: "string" };
const DOCUMENT = JSON.stringify({
  openapi: "3.1.0",
  info: { title: "Flows" },
  paths: {
    "/runs/filter": { post: { operationId: "read_runs" } },
    "/runs/search": { post: {} },
    "/runs/{id}/read": { post: { operationId: "mark_as_read" } },
    "/runs/query": { post: { operationId: "get_or_create_run" } },
    "/runs/{id}": { get: { operationId: "get_run" }, delete: { operationId: "delete_run" } },
    "/runs/purge": { get: { operationId: "purge_runs" } },
    "/keys": { get: { operationId: "keys", responses: gives({ results: { items: { properties: { key: text, name: text } } } }) } },
    "/me": { get: { operationId: "me", responses: gives({ apiToken: text, next_page_token: text, has_password: { type: "boolean" } }) } },
  },
});

/**
 * A settings file with these lines.
 * @param {import("node:test").TestContext} t
 * @param {string} lines
 */
const settings = (t, lines, base = "https://api.invalid") => {
  const top = `openapi = '${scratchFile(t, "openapi.json", DOCUMENT)}'\nbase_url = '${base}'`;
  return ["--config", scratchFile(t, "throughline.toml", `${top}\n${lines}`)];
};

/** @param {string[]} args */
const listed = async (...args) => {
  const { stdout, stderr } = await run(["tools", "--json", ...args]);
  assert.ok(stdout, stderr);
  return JSON.parse(stdout).tools.map((/** @type {{ name: string }} */ { name }) => name);
};

test("the rules that `check` advises can be pasted, and then it advises nothing", async (t) => {
  const first = await run(["check", "--json", "--strict", "--read-only", ...settings(t, "")]);
  assert.equal(first.code, 0);
  const rules = JSON.parse(first.stdout).advice.map((/** @type {string} */ one) => one.slice(one.indexOf("[[rules]]"))).join("\n");
  assert.deepEqual(rules.match(/^drop.*/gm), ['drop = ["apiToken"]', 'drop = ["key"]']);

  const advised = settings(t, rules);
  assert.deepEqual(await listed("--read-only", ...advised), ["get_run", "keys", "me", "post_runs_search", "read_runs"]);
  assert.deepEqual(JSON.parse((await run(["check", "--json", ...advised])).stdout).advice, []);
});

test("a probe names what stands in the way, and never writes", async (t) => {
  const page = (/** @type {string} */ words) => new Response(`<!doctype html><p>${words}`, { headers: { "content-type": "text/html" } });
  /** @type {[() => Response, number, RegExp][]} */
  const cases = [
    [() => Response.json({}), 0, /so the address works/],
    [() => new Response(null, { status: 403 }), 1, /needs a credential/],
    [() => new Response(null, { status: 302, headers: { location: "/login?next=/" } }), 1, /login page/],
    [() => page("Sign in with your password"), 1, /login page/],
    [() => page("Loading"), 1, /with a web page: the base path/],
    [() => new Response(null, { status: 410 }), 1, /the base path is likely wrong/],
    [() => new Response(null, { status: 502 }), 1, /in trouble/],
  ];
  for (const [answer, expected, message] of cases) {
    const api = await startRecorder(t, answer);
    const { code, stdout, stderr } = await run(["check", "--probe", ...settings(t, "", api.url)]);
    assert.match(stdout + stderr, message);
    assert.equal(code, expected);
    assert.ok(api.requests.every(({ method, target }) => method === "GET" && ["/me", "/keys"].includes(target)));
  }
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  const { code, stderr } = await run(["check", "--probe", ...settings(t, "", nowhere)]);
  assert.ok(code === 1 && stderr.includes(`GET ${nowhere}/me failed (The API \`Flows\` could not be reached)`), stderr);
});

test("`tools` lists for a made-up caller what the rules let it use", async (t) => {
  const rules = "[[rules]]\nclaims = { groups = 'staff' }\n[[rules]]\nwrites = true\nscopes = ['write']";
  const team = settings(t, `gate = { issuer = 'https://id.invalid', audience = 'mcp' }\n${rules}`);
  const staff = ["--claims", '{"groups": ["staff"]}'];
  assert.deepEqual(await listed(...team, "--claims", "{}"), []);
  assert.deepEqual(await listed(...team, ...staff), ["get_run", "keys", "me"]);
  assert.deepEqual(await listed(...team, ...staff, "--scope", "write"), await listed(...team));
  assert.deepEqual(await listed(...team, "--claims", '{"groups": "staff", "scope": "a write"}'), await listed(...team));
});
