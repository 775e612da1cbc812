// Signing in to the samples, and connecting the official MCP client.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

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
 * @param {{ token?: string, headers?: Record<string, string> }} [options]
 */
export async function connect(t, url, { token, headers = {} } = {}) {
  const client = new Client({ name: "throughline-e2e", version: "1.0.0" });
  const requestInit = { headers: token ? { ...headers, authorization: `Bearer ${token}` } : headers };
  t.after(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  return client;
}

/**
 * The names of the tools that a client is offered, sorted.
 * @param {{ listTools(): Promise<{ tools: { name: string }[] }> }} client
 */
export async function toolNames(client) {
  const { tools } = await client.listTools();
  return tools.map(({ name }) => name).sort();
}
