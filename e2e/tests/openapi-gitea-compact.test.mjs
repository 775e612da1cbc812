// Scripts that do what a model would on a real Gitea, with no flags but the document, the address and the token.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { connect } from "../support/clients.mjs";
import { startGitea } from "../support/gitea.mjs";
import { serve } from "../support/throughline.mjs";

const gitea = await startGitea();
after(() => gitea.stop());

test("five tasks, from words alone, cost at most 40 KB", async (t) => {
  const args = ["--openapi", `${gitea.url}/swagger.v1.json`, "--bearer-env", "GITEA_TOKEN"];
  const client = await connect(t, (await serve(t, args, { env: { GITEA_TOKEN: gitea.token } })).mcp);
  let bytesRead = Buffer.byteLength(JSON.stringify(await client.listTools()));

  /** @type {(name: string, args: Record<string, unknown>) => Promise<any>} */
  const read = async (name, args) => {
    const result = await client.callTool({ name, arguments: args });
    assert.ok(!result.isError, JSON.stringify(result));
    const texts = result.content.map((block) => (block.type === "text" ? block.text : ""));
    bytesRead += Buffer.byteLength(texts.join(""));
    return JSON.parse(texts[0]);
  };

  /**
   * Finds the first hit whose required arguments are among the known values, and that takes all of them.
   * @param {string} query
   * @param {string[]} known
   */
  const find = async (query, known) => {
    /** @type {{ tools: { name: string, readOnly: boolean, required: string[] }[] }} */
    const { tools } = await read("search_tools", { query, limit: 5 });
    for (const { name, readOnly, required } of tools.filter((hit) => hit.required.every((key) => known.includes(key)))) {
      const others = known.filter((key) => !required.includes(key));
      const optional = others.length > 0 ? (await read("describe_tool", { name })).inputSchema.properties : {};
      if (!others.every((key) => key in optional)) continue;
      /** @type {(values: Record<string, unknown>, fields: string[]) => Promise<any>} */
      const call = (values, _fields) => read(readOnly ? "call_read_tool" : "call_write_tool", { name, arguments: { ...values, _fields } });
      return call;
    }
    assert.fail(`nothing fits '${query}' among ${JSON.stringify(tools)}`);
  };
  /** @type {(query: string, values: Record<string, unknown>, fields: string[]) => Promise<any>} */
  const task = async (query, values, fields) => (await find(query, Object.keys(values)))(values, fields);

  const created = await task("create a new repository", { name: "garden" }, ["name", "owner.login"]);
  assert.deepEqual(created, { name: "garden", owner: { login: "alice" } });
  const repo = { owner: created.owner.login, repo: created.name };

  const report = await find("create an issue", ["owner", "repo", "title"]);
  const titles = Array.from({ length: 25 }, (_, index) => `Bed ${index + 1} needs water`);
  for (const [index, title] of titles.entries()) assert.deepEqual(await report({ ...repo, title }, ["number"]), { number: index + 1 });

  const comment = await task("add a comment to an issue", { ...repo, index: 3, body: "Done." }, ["body", "user.login"]);
  assert.deepEqual(comment, { body: "Done.", user: { login: "alice" } });

  assert.deepEqual(await task("change the state of an issue", { ...repo, index: 3, state: "closed" }, ["state"]), { state: "closed" });

  /** @type {{ title: string }[]} */
  const open = await task("list the issues of a repository", repo, ["title"]);
  assert.deepEqual(open.map(({ title }) => title).sort(), titles.toSpliced(2, 1).sort());

  t.diagnostic(`read ${bytesRead} bytes`);
  assert.ok(bytesRead <= 40_000, `${bytesRead} bytes`);
});

test("a client that shows only structuredContent, where there is one, collects all of 300 issues", async (t) => {
  const headers = { authorization: `token ${gitea.token}`, "content-type": "application/json" };
  /** @type {(path: string, body: object) => Promise<void>} */
  const create = async (path, body) => {
    const response = await fetch(`${gitea.url}/api/v1${path}`, { method: "POST", headers, body: JSON.stringify(body) });
    assert.equal(response.status, 201, await response.text());
  };
  await create("/user/repos", { name: "desk" });
  const titles = Array.from({ length: 300 }, (_, index) => `Ticket ${index + 1}`);
  for (const title of titles) await create("/repos/alice/desk/issues", { title, body: "It does not work. ".repeat(30) });

  const args = ["--openapi", `${gitea.url}/swagger.v1.json`, "--base-url", `${gitea.url}/api/v1`, "--bearer-env", "GITEA_TOKEN"];
  const client = await connect(t, (await serve(t, args, { env: { GITEA_TOKEN: gitea.token } })).mcp);
  assert.match(client.getInstructions() ?? "", /Gitea API.*issue \(\d+\)/s);

  const shelves = Array.from({ length: 60 }, (_, index) => `shelf-${index}`);
  for (const name of shelves) await create("/user/repos", { name });

  // The first answers with a list, and the second with an object, which has `structuredContent`.
  for (const [name, fixed, key, expected] of /** @type {const} */ ([
    ["issueListIssues", { owner: "alice", repo: "desk" }, "title", titles],
    ["repoSearch", { q: "shelf" }, "name", shelves],
  ])) {
    const found = [];
    let [parts, page, _skip] = [0, /** @type {object | undefined} */ ({}), 0];
    while (page) {
      assert.ok(++parts < 100);
      /** @type {any} */
      const result = await client.callTool({ name: "call_read_tool", arguments: { name, arguments: { ...fixed, ...page, _skip } } });
      assert.ok(!result.isError, JSON.stringify(result));
      const [answer, ...later] = result.content.map((/** @type {{ text: string }} */ block) => block.text);
      const { data, _notes } = result.structuredContent ?? { data: JSON.parse(answer), _notes: later };
      found.push(...data.map((/** @type {any} */ item) => item[key]));

      const notes = _notes.join("\n");
      _skip = Number(/"_skip": (\d+)/.exec(notes)?.[1] ?? 0);
      const next = /arguments changed: (.*)/.exec(notes)?.[1];
      if (!_skip) page = next && { ...page, ...JSON.parse(next) };
    }
    assert.deepEqual(found.sort(), [...expected].sort());
    assert.ok(parts > expected.length / 30, "Gitea's pages of 30 were shortened");
    t.diagnostic(`${name}: ${found.length} items in ${parts} calls`);
  }
});
