// Clients that can answer a server's questions, and single requests of revision 2026-07-28.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

/** Stands for the person at a client: it keeps the messages that it was shown, and gives `action` to each. */
export class User {
  /** @type {"accept" | "decline" | "cancel"} */
  action = "accept";
  /** @type {string[]} */
  shown = [];

  /** @param {{ params: { message: string } }} request */
  answer = async ({ params }) => {
    this.shown.push(params.message);
    return this.action === "accept" ? { action: this.action, content: { confirm: true } } : { action: this.action };
  };
}

/**
 * Connects the official TypeScript client, with a user who can be asked, until the test ends.
 * @param {import("node:test").TestContext} t
 * @param {import("@modelcontextprotocol/client").Transport} transport
 * @param {"legacy" | "auto"} mode
 */
export async function connectUser(t, transport, mode) {
  const options = { capabilities: { elicitation: {} }, versionNegotiation: { mode } };
  const [client, user] = [new Client({ name: "throughline-e2e", version: "1.0.0" }, options), new User()];
  client.setRequestHandler("elicitation/create", user.answer);
  t.after(() => client.close());
  await client.connect(transport);
  return { client, user };
}

/**
 * @param {string} url
 * @param {string} [token]
 */
export function overHttp(url, token) {
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: token ? { authorization: `Bearer ${token}` } : {} } });
}

/**
 * Sends one request as a client that can show forms and follow tasks, and gives its result.
 * @param {string} url
 * @param {string} method
 * @param {Record<string, any>} params
 * @param {string} [token]
 */
export async function request(url, method, params, token) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } },
  };
  const headers = {
    "content-type": "application/json",
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": method,
    "mcp-name": params.name ?? params.taskId,
    ...(token ? { authorization: `Bearer ${token}` } : {}),
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } });
  const { result, error } = await (await fetch(url, { method: "POST", headers, body })).json();
  return result ?? assert.fail(error.message);
}
