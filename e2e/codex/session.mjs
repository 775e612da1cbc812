// One session of Codex, in which a scripted model reads a long list in parts, turns a page, starts a job and opens a
// folded schema. It fails unless the model is given what it needs for each. e2e/codex/run starts it.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { scratchFile, startRecorder } from "../support/throughline.mjs";

const [codex, program, model] = process.argv.slice(2);
const ROWS = Array.from({ length: 1_000 }, (_, id) => ({ id, title: `Ticket ${id}`, state: "open", tags: ["a", "b"], note: "n".repeat(20) }));

const words = { type: "string", description: "Some words about this field. ".repeat(10) };
const spec = { type: "object", properties: Object.fromEntries(Array.from({ length: 22 }, (_, n) => [`field${n}`, words])) };
const cursor = { name: "cursor", in: "query", schema: { type: "string" } };
const DOCUMENT = {
  openapi: "3.0.3",
  info: { title: "Help desk", description: "Tickets and their exports." },
  paths: {
    "/tickets": { get: { operationId: "listTickets" } },
    "/rows": { get: { operationId: "listRows" } },
    "/groups": { get: { operationId: "listGroups", parameters: [cursor] } },
    "/exports": {
      post: { operationId: "startExport", requestBody: { content: { "application/json": { schema: { type: "object", properties: { spec } } } } } },
    },
  },
};

/** @param {import("../support/throughline.mjs").Recorded} request */
function answer({ target }) {
  if (target === "/tickets") return Response.json({ count: ROWS.length, results: ROWS });
  if (target === "/rows") return Response.json(ROWS);
  if (target === "/exports") return Response.json({ name: "May" }, { status: 202, headers: { "operation-location": "/jobs/77" } });
  if (target === "/groups") return Response.json({ results: ["one"] }, { headers: { link: '</groups?cursor=cD1n%3D%3D>; rel="next"' } });
  return Response.json({ results: [target] });
}

/**
 * @param {string} title
 * @param {string} text
 */
function show(title, text) {
  const shown = text.length > 900 ? `${text.slice(0, 600)} [… ${text.length} characters in all …] ${text.slice(-300)}` : text;
  console.log(`\n==== ${title}\n${shown}`);
}

/**
 * The model's side. It yields each call, and is given what Codex shows it of the result.
 * @param {string} firstRequest
 * @returns {Generator<[string, object], void, string>}
 */
function* script(firstRequest) {
  for (const name of ["listTickets", "listRows"]) {
    const ids = [];
    for (let skip = /** @type {string | undefined} */ ("0"); skip; ) {
      /** @type {string} */
      const part = yield [name, { _skip: Number(skip) }];
      if (skip === "0") show(`A shortened list, from ${name}`, part);
      ids.push(...Array.from(part.matchAll(/Ticket (\d+)/g), ([, id]) => Number(id)));
      skip = /_skip\\*": (\d+)/.exec(part)?.[1];
    }
    assert.deepEqual(ids, Array.from(ROWS.keys()), "every row is seen once");
  }

  const page = yield ["listGroups", {}];
  show("A next page", page);
  assert.match(yield ["listGroups", { cursor: /cursor\\*":\\*"([^\\"]+)/.exec(page)?.[1] }], /cursor=cD1n%3D%3D"/);

  const job = yield ["startExport", {}];
  show("A 202", job);
  assert.match(job, /has not finished.*\/jobs\/77/s);

  const listed = /"name":"[^"]*startExport".*?"parameters":(.*?describe_tool with path[^"]*")/.exec(firstRequest);
  assert.ok(listed, "the hint in the folded schema reaches the model");
  show("A folded schema, as far as its first hint", listed[1]);
  const opened = yield ["describe_tool", { name: "startExport", path: /path `([^`]+)`/.exec(listed[1])?.[1] }];
  show("What the hint opens", opened);
  assert.match(opened, /Some words about this field/);
}

/** @param {object} item */
function respond(item) {
  const events = [
    { type: "response.created", response: { id: "r" } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: "r" } },
  ];
  const body = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}

test("what Codex shows its model", async (t) => {
  const api = await startRecorder(t, answer);
  /** @type {ReturnType<typeof script> | undefined} */
  let turns;
  /** @type {unknown} */
  let outcome = new Error("The script did not reach its end.");
  const provider = await startRecorder(t, ({ target, body }) => {
    if (!target.endsWith("/responses")) return new Response(null, { status: 404 });
    const { input, tools } = JSON.parse(String(body));
    const call_id = `call_${input.length}`;
    // Some models are given the tools of a server only after they have searched.
    if (!String(body).includes("listTickets") && tools.some((/** @type {any} */ tool) => tool.type === "tool_search")) {
      return respond({ type: "tool_search_call", call_id, execution: "client", arguments: { query: "desk", limit: 20 } });
    }
    try {
      const { output } = input.at(-1);
      turns ??= script(String(body));
      const turn = turns.next(Array.isArray(output) ? output.map(({ text }) => text).join("\n") : output);
      if (!turn.done) {
        return respond({ type: "function_call", call_id, namespace: "mcp__desk", name: turn.value[0], arguments: JSON.stringify(turn.value[1]) });
      }
      outcome = undefined;
    } catch (error) {
      outcome = error;
    }
    return respond({ type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] });
  });

  const document = scratchFile(t, "openapi.json", JSON.stringify(DOCUMENT));
  const home = dirname(document);
  const settings = `
model = ${JSON.stringify(model)}
model_provider = "script"
[model_providers.script]
name = "script"
base_url = "${provider.url}/v1"
wire_api = "responses"
[mcp_servers.desk]
command = ${JSON.stringify(program)}
args = ${JSON.stringify(["serve", "--stdio", "--openapi", document, "--base-url", api.url])}
required = true
default_tools_approval_mode = "approve"
`;
  writeFileSync(join(home, "config.toml"), settings);
  const options = { cwd: home, env: { HOME: home, CODEX_HOME: home }, timeout: 120_000, maxBuffer: 1 << 26 };
  const session = promisify(execFile)(process.execPath, [codex, "exec", "--skip-git-repo-check", "Go."], options);
  session.child.stdin?.end();
  await session;
  assert.ifError(outcome);
});
