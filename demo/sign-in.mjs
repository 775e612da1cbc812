// Waits for the samples, signs in to each, and writes MCP Inspector's configuration.
//
//   node sign-in.mjs FILE NAME=MCP_URL...
import { writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 60_000;
const ACCOUNTS = { "alice-user": "alice", "root-admin": "root" };

/** @param {string} url */
async function waitFor(url) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  while (!(await fetch(new URL("/health", url), { signal }).catch(() => undefined))?.ok) {
    if (signal.aborted) throw new Error(`The sample at ${url} did not start. Look at its log.`);
    await sleep(200);
  }
}

/**
 * @param {string} url
 * @param {string} username
 * @returns {Promise<string>}
 */
async function tokenFor(url, username) {
  const response = await fetch(new URL("/api/auth/token", url), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ username, password: "password" }),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (!response.ok) throw new Error(`${response.url} answered ${response.status} when ${username} signed in.`);
  return (await response.json()).token;
}

try {
  const [file, ...pairs] = process.argv.slice(2);
  const samples = pairs.map((pair) => pair.split(/=(.*)/));
  if (samples.length === 0 || !samples.every(([, url]) => URL.canParse(url))) {
    throw new Error("Usage: node sign-in.mjs FILE NAME=MCP_URL...");
  }

  /** @type {Record<string, { type: string, url: string, headers?: Record<string, string> }>} */
  const mcpServers = {};
  for (const [name, url] of samples) {
    await waitFor(url);
    // Inspector would otherwise use the older protocol, which has no tasks.
    const connection = { type: "streamable-http", url, protocolEra: "modern" };
    mcpServers[`${name}-anonymous`] = connection;
    for (const [label, username] of Object.entries(ACCOUNTS)) {
      const headers = { Authorization: `Bearer ${await tokenFor(url, username)}` };
      mcpServers[`${name}-${label}`] = { ...connection, headers };
    }
  }
  await writeFile(file, JSON.stringify({ mcpServers }, null, 2), { mode: 0o600 });
  console.log(`Inspector's configuration is in ${file}`);
} catch (error) {
  console.error(`demo: ${error instanceof Error ? error.message : error}`);
  process.exit(1);
}
