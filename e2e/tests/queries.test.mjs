// Whole answers in one call, on a real Gitea and a real Django application. Their own databases say what is right.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, test } from "node:test";
import { connectUser, overHttp } from "../support/asking.mjs";
import { ERAS, QUERY_TOOLS, call, connect, refusal } from "../support/clients.mjs";
import { startDjango } from "../support/django.mjs";
import { startGitea } from "../support/gitea.mjs";
import { ROOT } from "../support/programs.mjs";
import { run, scratchFile, serve } from "../support/throughline.mjs";

const [gitea, django] = await Promise.all([startGitea(), startDjango()]);
after(() => Promise.all([gitea.stop(), django.stop()]));

const DJANGO = ["--openapi", django.url, ...django.credential];
const TICKETS = { tickets: { tool: "tickets_list" } };

/** @type {(page: string, language: string) => string[]} */
const examples = (page, language) =>
  [...readFileSync(join(ROOT, page), "utf8").matchAll(new RegExp("```" + language + "\\n([^]*?)```", "g"))].map(([, text]) => text);

/** @type {(server: { database: string }, sql: string) => unknown[][]} */
function stored({ database }, sql) {
  const connection = new DatabaseSync(database, { readOnly: true });
  const rows = connection.prepare(sql).all().map(Object.values);
  connection.close();
  return rows;
}

/** Makes the organization acme, with 1,000 issues in four repositories. */
async function fillGitea() {
  const headers = { authorization: `token ${gitea.token}`, "content-type": "application/json" };
  /** @type {(path: string, body: object) => Promise<void>} */
  const create = async (path, body) => {
    const response = await fetch(`${gitea.url}/api/v1${path}`, { method: "POST", headers, body: JSON.stringify(body) });
    assert.equal(response.status, 201, await response.text());
  };
  await create("/orgs", { username: "acme" });
  for (const [name, issues] of Object.entries({ shop: 520, wiki: 330, billing: 150, empty: 0 })) {
    await create("/orgs/acme/repos", { name });
    for (let n = 0; n < issues; n++) {
      const title = `${n % 29 === 0 ? "Stale" : "Fault"} ${n}`;
      await create(`/repos/acme/${name}/issues`, { title, closed: n % 7 === 3, assignees: n % 11 === 0 ? ["alice"] : [] });
    }
  }
}

test("Gitea: a count, a join across repositories and a bulk close each take one call", async (t) => {
  await fillGitea();
  const flags = ["--openapi", gitea.url, "--bearer-env", "GITEA_TOKEN", "--confirm-destructive"];
  const { mcp } = await serve(t, flags, { env: { GITEA_TOKEN: gitea.token } });
  const { client, user } = await connectUser(t, overHttp(mcp), "auto");
  const { tools } = await client.listTools();
  assert.ok(QUERY_TOOLS.every((name) => tools.some((tool) => tool.name === name)));

  const all = { issues: { tool: "issueSearchIssues", arguments: { state: "all" } } };
  const counted = await call(client, "query_data", { tables: all, sql: "SELECT count(*), sum(state = 'closed'), count(assignee) FROM issues" });
  assert.deepEqual(counted.rows, stored(gitea, "SELECT count(*), sum(is_closed), (SELECT count(*) FROM issue_assignees) FROM issue"));
  assert.equal(counted.tables.issues.rows, 1000);

  const [question, closing] = examples("docs/queries.md", "json").map((text) => JSON.parse(text)).filter(({ tables, sql }) => tables && sql);
  assert.ok(examples("README.md", "json").some((text) => JSON.stringify(JSON.parse(text)) === JSON.stringify(question)));
  const OPEN = "FROM issue JOIN repository ON repository.id = repo_id WHERE NOT is_closed";
  assert.deepEqual((await call(client, "query_data", question)).rows, stored(gitea, `SELECT repository.name, count(*) ${OPEN} GROUP BY 1 ORDER BY 2 DESC`));

  const stale = stored(gitea, `SELECT repository.name, "index" ${OPEN} AND issue.name LIKE 'Stale%' ORDER BY 1, 2`);
  const [[before]] = stored(gitea, `SELECT count(*) ${OPEN}`);
  assert.deepEqual((await call(client, "call_for_each", closing)).done, stale);
  assert.deepEqual(stored(gitea, `SELECT count(*), sum(issue.name LIKE 'Stale%') ${OPEN}`), [[Number(before) - stale.length, 0]]);
  assert.equal(user.shown.length, 1);
  assert.match(user.shown[0], new RegExp(`${stale.length} times[^]*state: "closed"[^]*repo: "wiki"`));
});

for (const [at, { mode }] of ERAS.entries()) {
  test(`Django, ${mode}: a count, a join and a bulk close each take one call`, async (t) => {
    const { mcp } = await serve(t, [...DJANGO, "--confirm-destructive"], { env: django.env });
    const { client, user } = await connectUser(t, overHttp(mcp), mode);
    const tables = { ...TICKETS, projects: { tool: "projects_list" } };
    const sql = "SELECT name, state, count(*), sum(points) FROM tickets JOIN projects ON projects.id = project GROUP BY 1, 2";
    const own = sql.replace(/\b(ticket|project)s\b/g, "tracker_$1").replace("= project", "= project_id");
    assert.deepEqual((await call(client, "query_data", { tables, sql })).rows, stored(django, own));

    const open = () => stored(django, `SELECT id FROM tracker_ticket WHERE state = 'open' AND points = ${at}`);
    const [before, chosen] = [open(), `SELECT id FROM tickets WHERE state = 'open' AND points = ${at}`];
    const closing = { name: "tickets_partial_update", arguments: { state: "closed" }, tables: TICKETS, sql: chosen, expect: before.length };
    user.action = "decline";
    await refusal(client, "call_for_each", closing);
    assert.deepEqual(open(), before);
    user.action = "accept";
    assert.deepEqual((await call(client, "call_for_each", closing)).done, before);
    assert.deepEqual([before.length, open(), user.shown.length], [15, [], 2]);
  });
}

test("a file is copied whole, and no byte of it passes through the client", async (t) => {
  const overlay = ["--overlay", scratchFile(t, "fixes.yaml", examples("docs/overlays.md", "yaml")[0])];
  const client = await connect(t, (await serve(t, [...DJANGO, ...overlay], { env: django.env })).mcp);
  const bytes = Buffer.from(Array.from({ length: 55_000 }, (_, at) => (at * at) % 251));
  const first = await call(client, "attachments_create", { caption: "Logo", file: { filename: "logo.bin", base64: bytes.toString("base64") } });
  const copying = examples("docs/queries.md", "json").map((text) => JSON.parse(text)).find(({ file }) => file);
  assert.equal(copying.file.from.arguments.id, first.id);
  await call(client, "attachments_create", copying);
  assert.deepEqual(readFileSync(join(dirname(django.database), copying.file.filename)), bytes);
});

test("a query runs at the terminal, and both tools can be turned off", async (t) => {
  const query = JSON.stringify({ tables: TICKETS, sql: "SELECT count(*) FROM tickets" });
  const { stdout, stderr } = await run(["call", ...DJANGO, "query_data", query], django.env);
  assert.deepEqual(JSON.parse(stdout || assert.fail(stderr)).rows, [[260]]);
  const off = ["--config", scratchFile(t, "throughline.toml", "query_data = false\ncall_for_each = false")];
  const { tools } = await (await connect(t, (await serve(t, [...DJANGO, ...off], { env: django.env })).mcp)).listTools();
  assert.deepEqual(tools.filter(({ name }) => QUERY_TOOLS.includes(name)), []);
});

test("under a cap on memory, endless, huge and file-touching SQL is stopped while another caller goes on", async (t) => {
  /** @param {number} seconds */
  const start = async (seconds) => {
    const settings = scratchFile(t, "throughline.toml", `limits.sql_seconds = ${seconds}`);
    // The cap also counts addresses that are only reserved, and the allocator would reserve all that it allows.
    const server = await serve(t, [...DJANGO, "--config", settings], { env: { ...django.env, MIMALLOC_ARENA_RESERVE: "64MiB" } });
    execFileSync("prlimit", ["--pid", String(server.pid), `--data=${2 ** 30}`]);
    return { pid: server.pid, greedy: await connect(t, server.mcp), other: await connect(t, server.mcp) };
  };
  // On a busy machine, a short time would end a query before it reaches the limit that its case is about.
  const [hasty, patient] = [await start(2), await start(50)];
  const file = join(dirname(scratchFile(t, "unused", "")), "other.db");

  const ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n)";
  const nested = Array.from({ length: 30 }).reduce((inner) => `SELECT x + x AS x FROM (${inner})`, "SELECT id AS x FROM projects");
  /** @type {[unknown, RegExp][]} */
  const cases = [
    [`${ENDLESS} SELECT count(*) FROM n`, /ran for more than 2s/],
    [`${ENDLESS} SELECT x FROM n`, /result is larger than/],
    [`${ENDLESS} SELECT x, zeroblob(100000) FROM n ORDER BY -x`, /more than 128 MiB/],
    [`${ENDLESS} SELECT count(DISTINCT x || hex(randomblob(50000))) FROM n`, /more than 128 MiB/],
    [`${ENDLESS} SELECT group_concat(printf('%.*c', 1000, 'x')) FROM n`, /too large|ran for more/],
    [`${ENDLESS} SELECT json_group_array(printf('%.*c', 100000, 'x')) FROM n`, /too large|more than 128 MiB/],
    ["WITH RECURSIVE s(x) AS (SELECT 'x' UNION ALL SELECT x || x FROM s) SELECT max(length(x)) FROM s", /too large/],
    [`SELECT ${Array(300).fill("randomblob(9000000)").join(", ")}`, /too large/],
    [`${ENDLESS} SELECT sum(instr(hex(zeroblob(400000 + x)), hex(zeroblob(200000)) || '1')) FROM n`, /ran for more/],
    [`${ENDLESS} SELECT sum(hex(zeroblob(400000 + x)) LIKE '%' || hex(zeroblob(200)) || '1%') FROM n`, /ran for more/],
    [nested, /nests too many/],
    [`ATTACH '${file}' AS other`, /one SELECT/],
    [`SELECT 1; VACUUM INTO '${file}'`, /one SELECT/],
    [`SELECT writefile('${file}', 'x')`, /no such function/],
    [`SELECT load_extension('${file}')`, /no file, pragma or extension/],
  ];
  for (const [sql, cause] of cases) {
    const { greedy, other } = cause.source.includes("ran for") ? hasty : patient;
    const refused = refusal(greedy, "query_data", { tables: { projects: { tool: "projects_list" } }, sql });
    assert.equal((await call(other, "projects_list")).count, 3);
    assert.match(await refused, cause, String(sql).slice(0, 200));
  }
  assert.deepEqual((await call(patient.other, "query_data", { tables: TICKETS, sql: "SELECT count(*) FROM tickets" })).rows, [[260]]);
  const peak = Math.max(...[hasty, patient].map(({ pid }) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024));
  t.diagnostic(`peak: ${Math.round(peak)} MiB`);
  assert.ok(peak < 384 && !existsSync(file), `${peak} MiB`);
});
