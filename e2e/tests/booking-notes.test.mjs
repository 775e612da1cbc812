import assert from "node:assert/strict";
import { after, test } from "node:test";
import { call, connect, refusal, signIn, toolNames } from "../support/clients.mjs";
import { startServer } from "../support/servers.mjs";

const direct = await startServer("booking-notes", { env: { TRUST_GATEWAY: "" } });
after(() => direct.stop());
const behindGateway = await startServer("booking-notes", { env: { TRUST_GATEWAY: "1" } });
after(() => behindGateway.stop());

/**
 * @param {import("node:test").TestContext} t
 * @param {{ url: string }} server
 * @param {Record<string, string>} [headers]
 */
async function asAlice(t, server, headers) {
  return connect(t, `${server.url}/mcp`, { token: await signIn(server.url, "alice"), headers });
}

test("without a token, a client cannot connect", async (t) => {
  await assert.rejects(connect(t, `${direct.url}/mcp`), { status: 401 });
});

test("only the marked handler is a tool", async (t) => {
  assert.deepEqual(await toolNames(await asAlice(t, direct)), ["booking_create_note"]);
});

test("a client's X-Tenant-Id reaches the handler only with TRUST_GATEWAY=1", async (t) => {
  const tenants = [];
  for (const server of [direct, behindGateway]) {
    const client = await asAlice(t, server, { "x-tenant-id": "harbour" });
    tenants.push((await call(client, "booking_create_note", { text: "Late arrival" })).tenant);
  }
  assert.deepEqual(tenants, [null, "harbour"]);
});

test("each call has its own idempotency key, whatever key the client sends", async (t) => {
  const client = await asAlice(t, direct, { "idempotency-key": "the-client's" });
  const first = await call(client, "booking_create_note", { text: "Cot, please" });
  const second = await call(client, "booking_create_note", { text: "Cot, please" });

  assert.equal(first.user, "alice");
  assert.equal(second.id, first.id + 1);
  for (const note of [first, second]) assert.match(note.idempotency_key, /[0-9a-f-]{32}/);
  assert.notEqual(first.idempotency_key, second.idempotency_key);
});

test("a note that is too long gets the application's problem details", async (t) => {
  const text = await refusal(await asAlice(t, direct), "booking_create_note", { text: "é".repeat(501) });
  assert.match(text, /422.*`text` must have 1 to 500 characters/s);
});
