// The to-do sample's confirmation, resources, prompt and task, through the official clients.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { User, connectUser, overHttp, request } from "../support/asking.mjs";
import { ERAS, call, connect, refusal, signIn } from "../support/clients.mjs";
import { until } from "../support/hubs.mjs";
import { E2E, PYTHON } from "../support/programs.mjs";
import { startServer } from "../support/servers.mjs";

const server = await startServer("todo-api");
after(() => server.stop());
const url = `${server.url}/mcp`;
const [alice, root] = await Promise.all([signIn(server.url, "alice"), signIn(server.url, "root")]);

/** @param {number} id */
const question = (id) => `Run todos_remove (DELETE /api/todos/own/{id})?\nid: ${id}`;

/**
 * @param {any} client
 * @param {User} user
 */
async function useEverything(client, user) {
  const item = await call(client, "todos_create", { title: "Oil the gate", priority: "high" });
  const { id } = item;

  user.action = "decline";
  assert.equal(await refusal(client, "todos_remove", { id }), "The user declined this call. Nothing was sent.");

  const { resourceTemplates } = await client.listResourceTemplates();
  const uri = resourceTemplates.find((/** @type {any} */ { name }) => name === "todo").uriTemplate.replace("{id}", id);
  assert.deepEqual(JSON.parse((await client.readResource({ uri })).contents[0].text), item);

  const ref = { type: "ref/prompt", name: "plan_day" };
  const { completion } = await client.complete({ ref, argument: { name: "least_priority", value: "H" } });
  const { messages } = await client.getPrompt({ name: "plan_day", arguments: { least_priority: completion.values[0] } });
  assert.equal(messages[0].content.text, "Plan my day. These items are open:\n- Oil the gate");

  user.action = "accept";
  assert.match((await client.callTool({ name: "todos_remove", arguments: { id } })).content[0].text, /204/);
  assert.deepEqual(user.shown, [question(id), question(id)]);
  await assert.rejects(client.readResource({ uri }), /Resource not found/);
}

test("the TypeScript SDK 1.x declines, reads, gets a prompt and accepts", async (t) => {
  const [client, user] = [new Client1({ name: "throughline-e2e", version: "1.0.0" }, { capabilities: { elicitation: {} } }), new User()];
  client.setRequestHandler(ElicitRequestSchema, user.answer);
  t.after(() => client.close());
  await client.connect(new Transport1(new URL(url), { requestInit: { headers: { authorization: `Bearer ${alice}` } } }));
  await useEverything(client, user);
});

for (const { mode, revision } of ERAS) {
  test(`the TypeScript client 2.x does the same, at ${revision}`, async (t) => {
    const { client, user } = await connectUser(t, overHttp(url, alice), mode);
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    await useEverything(client, user);
  });

  test(`the Python client does the same, at ${revision}`, async () => {
    const { stdout } = await promisify(execFile)(PYTHON, [join(E2E, "tests", "todo_asking_client.py"), url, alice, mode]);
    const seen = JSON.parse(stdout);
    assert.equal(seen.revision, revision);
    assert.deepEqual(seen.shown, [question(seen.id), question(seen.id)]);
    assert.deepEqual([seen.declined.isError, seen.accepted.isError, seen.after.isError], [true, false, true]);
    assert.equal(JSON.parse(seen.resource.contents[0].text).title, "Feed the snake");
    assert.match(seen.prompt.messages[0].content.text, /- Feed the snake$/);
  });

  test(`a client with no elicitation is told so, and the item stays, at ${revision}`, async (t) => {
    const client = await connect(t, url, { token: root, mode });
    const item = await call(client, "todos_create", { title: "Stays" });
    assert.match(await refusal(client, "todos_remove", { id: item.id }), /cannot be asked.*Nothing was sent/);
    assert.deepEqual(await call(client, "todos_get", { id: item.id }), item);
  });
}

test("an export is a task, which only its owner can poll", async (t) => {
  const client = await connect(t, url, { token: alice });
  const { id } = await call(client, "todos_create", { title: "Pack" });
  await call(client, "todos_update", { id, completed: true });

  let task = await request(url, "tools/call", { name: "todos_export" }, alice);
  const { taskId } = task;
  assert.equal(task.resultType, "task");
  for (let polls = 0; task.status === "working" && polls < 60; polls++) {
    await sleep(polls && task.pollIntervalMs);
    task = await request(url, "tasks/get", { taskId }, alice);
  }
  assert.equal(task.result.content[0].text, "[x] Pack");
  await assert.rejects(request(url, "tasks/get", { taskId }, root), /not issued for this caller/);
  await request(url, "tasks/cancel", { taskId }, alice);
  assert.equal((await request(url, "tasks/get", { taskId }, alice)).status, "completed");
});

test("a client with no tasks gets a link to the export, which another user cannot read", async (t) => {
  const client = await connect(t, url, { token: alice });
  const link = (await client.callTool({ name: "todos_export" })).content.find(({ type }) => type === "resource_link");
  assert.ok(link?.type === "resource_link");
  const read = () => client.readResource({ uri: link.uri }).catch((error) => assert.match(error.message, /not finished yet/));
  await until("the export", async () => (await read())?.contents.length === 1);
  await assert.rejects((await connect(t, url, { token: root })).readResource({ uri: link.uri }), /Resource not found/);
});
