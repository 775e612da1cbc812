// The program's `[sign_in]` before `oidc-provider` and a small API.
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { startOidcProvider } from "./oidc-provider.mjs";
import { freePort } from "./servers.mjs";
import { allow } from "./sign-in.mjs";
import { scratchFile, startRecorder } from "./throughline.mjs";

/** @typedef {import("node:test").TestContext} TestContext */

const operation = (/** @type {string} */ operationId) => ({ operationId, responses: { 200: { description: "OK" } } });
const DOCUMENT = JSON.stringify({
  openapi: "3.1.0",
  info: { title: "Who", version: "1" },
  paths: { "/me": { get: operation("me") }, "/report": { get: operation("report") } },
});

/**
 * A provider, an API that asks it whose token it was sent, and a file for the program.
 * @param {TestContext} t
 * @param {{ tokenSeconds?: number }} [options]
 */
export async function setUp(t, { tokenSeconds } = {}) {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const accounts = { alice: { roles: ["staff"] }, bob: { roles: [] } };
  const provider = await startOidcProvider({ accounts, tokenSeconds, redirectUris: [`${origin}/oauth/callback`] });
  t.after(provider.stop);
  const api = await startRecorder(t, async ({ headers: { authorization } }) => {
    const { sub = null } = authorization ? await provider.introspect(authorization.replace("Bearer ", "")) : {};
    return Response.json({ sub, echo: authorization });
  });
  const folder = dirname(scratchFile(t, "api.json", DOCUMENT));
  const apiKeys = `openapi = "api.json"\nbase_url = "${api.url}"`;
  const env = { ID_SECRET: provider.client.secret, API_KEY: "the-servers-own-key", STATE_KEY: "k".repeat(32) };

  /**
   * Writes the file, and gives the arguments that name it.
   * @param {string} rest What follows the usual keys of `[sign_in]`.
   * @param {{ top?: string, place?: string }} [parts]
   */
  function write(rest, { top = apiKeys, place = `issuer = "${provider.issuer}"` } = {}) {
    const usual = `public_url = "${origin}"\n${place}\nclient_id = "mcp"\nclient_secret_env = "ID_SECRET"`;
    writeFileSync(join(folder, "mcp.toml"), `${top}\n[sign_in]\n${usual}\n${rest}`);
    return ["--config", join(folder, "mcp.toml")];
  }
  return { port, origin, url: `${origin}/mcp`, provider, api, apiKeys, folder, env, write };
}

/**
 * Logs in on the provider's page.
 * @param {import("playwright-core").Page} page
 * @param {string} name
 */
export async function logInAtProvider(page, name) {
  await page.getByLabel("Account").fill(name);
  await Promise.all([page.waitForURL(/\/oauth\/callback\?/), page.getByRole("button").click()]);
}

/**
 * Takes a person through all the pages.
 * @param {import("playwright-core").Page} page
 * @param {string} address
 * @param {string} name
 */
export async function signInAs(page, address, name) {
  await page.goto(address);
  await allow(page);
  await logInAtProvider(page, name);
  await allow(page);
}
