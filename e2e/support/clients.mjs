// Signing in to the samples, and connecting the official MCP client.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

/** How the official clients are told to negotiate, and the revision that they then agree on. */
export const ERAS = /** @type {const} */ ([
  { mode: "legacy", revision: "2025-11-25" },
  { mode: "auto", revision: "2026-07-28" },
]);

/**
 * Gets a sample's token.
 * @param {string} base
 * @param {"alice" | "root"} username
 * @returns {Promise<string>}
 */
export async function signIn(base, username) {
  const response = await fetch(`${base}/api/auth/token`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ username, password: "password" }),
  });
  assert.equal(response.status, 200);
  return (await response.json()).token;
}

/**
 * Connects the official TypeScript client, until the test ends.
 * @param {import("node:test").TestContext} t
 * @param {string} url
 * @param {{ token?: string, headers?: Record<string, string>, mode?: "legacy" | "auto" }} [options]
 */
export async function connect(t, url, { token, headers = {}, mode } = {}) {
  const client = new Client({ name: "throughline-e2e", version: "1.0.0" }, { versionNegotiation: { mode } });
  const requestInit = { headers: token ? { ...headers, authorization: `Bearer ${token}` } : headers };
  t.after(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  return client;
}

/** The tools that the program adds to those of an API. */
export const QUERY_TOOLS = ["call_for_each", "query_data"];

/**
 * The names of the tools that a client is offered, sorted, apart from those two.
 * @param {{ listTools(): Promise<{ tools: { name: string }[] }> }} client
 */
export async function toolNames(client) {
  return namesOf((await client.listTools()).tools);
}

/** @param {{ name: string }[]} tools */
export const namesOf = (tools) => tools.flatMap(({ name }) => (QUERY_TOOLS.includes(name) ? [] : name)).sort();

/** @typedef {{ callTool(params: { name: string, arguments: Record<string, unknown> }): Promise<any> }} Caller */

/**
 * Calls a tool that must succeed, and gives the JSON in its text.
 * @param {Caller} client
 * @param {string} name
 * @param {Record<string, unknown>} [args]
 */
export async function call(client, name, args = {}) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  const value = JSON.parse(result.content[0].text);
  const _notes = result.content.slice(1).flatMap((/** @type {{ text?: string }} */ block) => block.text ?? []);
  const structured = _notes.length > 0 ? { _notes, ...value } : value;
  assert.deepEqual(result.structuredContent, value?.constructor === Object ? structured : undefined);
  return value;
}

/**
 * Calls a tool that must fail, and gives its text.
 * @param {Caller} client
 * @param {string} name
 * @param {Record<string, unknown>} [args]
 * @returns {Promise<string>}
 */
export async function refusal(client, name, args = {}) {
  const result = await client.callTool({ name, arguments: args });
  assert.equal(result.isError, true, JSON.stringify(result));
  return result.content[0].text;
}
