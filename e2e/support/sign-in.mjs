// Signs the official clients in through a real browser. Each is given only the MCP address.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { UnauthorizedError as UnauthorizedErrorV1 } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { chromium as playwright } from "playwright-core";
import { E2E, PYTHON, ROOT, chromium } from "./programs.mjs";
import { freePort } from "./servers.mjs";
import { startRecorder } from "./throughline.mjs";

/** @typedef {import("node:test").TestContext} TestContext */
/** @typedef {import("playwright-core").Page} Page */
/** @typedef {(address: string) => Promise<unknown>} Person Opens an address, and does what its pages ask. */

const CLIENT_MS = 120_000;

/** @type {Record<string, any>} Both generations of the official TypeScript client, by their packages' names. */
export const PACKAGES = {
  client: { Client, Transport: StreamableHTTPClientTransport, UnauthorizedError },
  sdk: { Client: ClientV1, Transport: TransportV1, UnauthorizedError: UnauthorizedErrorV1 },
};

export const launchBrowser = () => playwright.launch({ executablePath: chromium() });

/**
 * A page with cookies of its own, until the test ends.
 * @param {TestContext} t
 * @param {import("playwright-core").Browser} browser
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function newPage(t, browser, options) {
  const context = await browser.newContext(options);
  t.after(() => context.close());
  return context.newPage();
}

/** @param {Page} page */
export const allow = (page) => page.getByRole("button", { name: "Allow" }).click();

/**
 * Connects the official TypeScript client. `saved` is what it keeps, and `fetch` sends all its requests.
 * @param {TestContext} t
 * @param {string} url
 * @param {Person} person
 * @param {{ mode?: "legacy" | "auto", name?: string, from?: string, fetch?: (url: string | URL, init?: RequestInit) => Promise<Response> }} [options]
 * @returns {Promise<{ client: Client, saved: Record<string, any> }>}
 */
export async function signInTypeScript(t, url, person, { mode = "auto", name = "TypeScript client", from = "client", fetch } = {}) {
  const { Client, Transport, UnauthorizedError } = PACKAGES[from];
  /** @type {PromiseWithResolvers<URLSearchParams>} */
  const answer = Promise.withResolvers();
  const listener = await startRecorder(t, ({ target }) => {
    if (target.startsWith("/back?")) answer.resolve(new URL(target, url).searchParams);
    return new Response("You can close this page.");
  });
  const redirectUrl = `${listener.url}/back`;
  /** @type {Record<string, any>} */
  const saved = { pagesOpened: 0 };
  /** @type {import("@modelcontextprotocol/client").OAuthClientProvider} */
  const authProvider = {
    redirectUrl,
    clientMetadata: { client_name: name, redirect_uris: [redirectUrl] },
    clientInformation: () => saved.client,
    saveClientInformation: (client) => void (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => void (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
    discoveryState: () => saved.discovery,
    saveDiscoveryState: (state) => void (saved.discovery = state),
    invalidateCredentials: () => void (saved.tokens = undefined),
    redirectToAuthorization: (page) => void Object.assign(saved, { page, pagesOpened: saved.pagesOpened + 1 }),
  };
  const newTransport = () => new Transport(new URL(url), { authProvider, fetch });
  const client = new Client({ name, version: "1.0.0" }, { versionNegotiation: { mode } });
  t.after(() => client.close());

  const refused = newTransport();
  await assert.rejects(client.connect(refused), UnauthorizedError);
  await person(saved.page.href);
  const late = () => answer.reject(new Error("The browser did not come back to the client."));
  const timer = setTimeout(late, 30_000);
  const parameters = await answer.promise.finally(() => clearTimeout(timer));
  await refused.finishAuth(from === "sdk" ? parameters.get("code") : parameters);
  await client.connect(newTransport());
  return { client, saved };
}

/**
 * A client on loopback that is driven by hand. Like a real one, it redeems its code at once, and then stops listening.
 * @param {TestContext} t
 * @param {string} origin
 */
export async function startClient(t, origin, name = "By hand") {
  const verifier = randomBytes(32).toString("base64url");
  /** @type {(path: string, body: string | URLSearchParams) => Promise<any>} */
  const post = async (path, body) => (await fetch(origin + path, { method: "POST", body })).json();
  /** @type {URLSearchParams[]} */
  const answers = [];
  /** @type {PromiseWithResolvers<{ access_token: string, refresh_token: string }>} */
  const tokens = Promise.withResolvers();
  const listener = await startRecorder(t, ({ target }) => {
    const answer = new URL(target, origin).searchParams;
    if (!target.startsWith("/back?")) return new Response(null, { status: 404 });
    answers.push(answer);
    const code = answer.get("code");
    if (code) {
      tokens.resolve(post("/oauth/token", new URLSearchParams({ grant_type: "authorization_code", client_id, code, code_verifier: verifier })));
      setTimeout(listener.stop, 50);
    }
    return new Response("You can close this page.");
  });
  const { client_id } = await post("/oauth/register", JSON.stringify({ client_name: name, redirect_uris: [`${listener.url}/back`] }));
  const code_challenge = createHash("sha256").update(verifier).digest("base64url");
  const query = new URLSearchParams({ response_type: "code", client_id, state: verifier.slice(0, 8), code_challenge, code_challenge_method: "S256" });
  /** The status with which the endpoint answers its token. It is 204 while the grant lasts. */
  const status = async () => {
    const headers = { authorization: `Bearer ${(await tokens.promise).access_token}` };
    return (await fetch(`${origin}/mcp`, { method: "DELETE", headers })).status;
  };
  return { address: `${origin}/oauth/authorize?${query}`, client_id, answers, tokens: tokens.promise, status, post };
}

/**
 * Calls a tool with the official Python client, and gives the JSON in its text.
 * @param {string} url
 * @param {string} tool
 * @param {Person} person
 */
export async function callWithPython(url, tool, person) {
  return JSON.parse(await runClient(PYTHON, [join(E2E, "tests", "sign_in_client.py"), url, tool], {}, person));
}

/**
 * Calls a tool with MCP Inspector's command line, and gives the JSON in its text.
 * @param {TestContext} t
 * @param {string} url
 * @param {string} tool
 * @param {Person} person
 */
export async function callWithInspector(t, url, tool, person) {
  const HOME = mkdtempSync(join(tmpdir(), "inspector-"));
  t.after(() => rmSync(HOME, { recursive: true }));
  const env = {
    HOME,
    MCP_INSPECTOR_SECRET_STORE: "memory",
    MCP_OAUTH_CALLBACK_URL: `http://127.0.0.1:${await freePort()}/oauth/callback`,
    // With no terminal, Inspector signs in only if it may open a browser. The one named here opens nothing.
    MCP_AUTO_OPEN_ENABLED: "true",
    BROWSER: "true",
  };
  const inspector = join(ROOT, "demo", "node_modules", ".bin", "mcp-inspector");
  const output = await runClient(inspector, ["--cli", url, "--method", "tools/call", "--tool-name", tool], env, person);
  return JSON.parse(JSON.parse(output).content[0].text);
}

/**
 * Runs a client that prints an address for its user to open, and gives its standard output.
 * @param {string} command
 * @param {string[]} args
 * @param {Record<string, string>} env
 * @param {Person} person
 */
async function runClient(command, args, env, person) {
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"], timeout: CLIENT_MS });
  const [output, closed] = [text(child.stdout), once(child, "close")];
  let errors = "";
  try {
    await person(
      await new Promise((resolve, reject) => {
        child.stderr.setEncoding("utf8").on("data", (chunk) => {
          const address = /navigate to: (http\S+)\n/.exec((errors += chunk))?.[1];
          if (address) resolve(address);
        });
        closed.then(() => reject(new Error(`The client opened no page:\n${errors}`)), reject);
      }),
    );
    await closed;
    assert.equal(child.exitCode, 0, errors);
    return await output;
  } finally {
    child.kill();
  }
}
