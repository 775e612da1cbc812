// The program before a real Gitea, which is the API, and in one test the provider too. Each file is the manual's own.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { UnauthorizedError } from "@modelcontextprotocol/client";
import { call, connect, refusal } from "../support/clients.mjs";
import { startGitea } from "../support/gitea.mjs";
import { until } from "../support/hubs.mjs";
import { ROOT } from "../support/programs.mjs";
import { freePort } from "../support/servers.mjs";
import { allow, callWithPython, launchBrowser, newPage, signInTypeScript } from "../support/sign-in.mjs";
import { auditLines, run, scratchFile, serve } from "../support/throughline.mjs";

const TOKEN_MS = 6000;
const PASSWORD = "a-password-for-this-test";

const gitea = await startGitea({ isProvider: true });
const browser = await launchBrowser();
after(() => Promise.all([browser.close(), gitea.stop()]));

/**
 * @param {string} path
 * @param {string} authorization
 * @param {unknown} body
 * @returns {Promise<any>}
 */
async function create(path, authorization, body) {
  const headers = { authorization, "content-type": "application/json" };
  const response = await fetch(`${gitea.url}/api/v1${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  assert.equal(response.status, 201);
  return response.json();
}

/** @type {(page: import("playwright-core").Page, name: string, address: string) => Promise<void>} */
const logIn = async (page, name, address) => {
  await page.goto(address);
  await allow(page);
  await page.locator("#user_name").fill(name);
  await page.locator("#password").fill(PASSWORD);
  await page.keyboard.press("Enter");
};

/** @type {(page: import("playwright-core").Page, name: string) => import("../support/sign-in.mjs").Person} */
const person = (page, name) => async (address) => {
  await logIn(page, name, address);
  await page.locator("#authorize-app").click();
  await page.locator(".account").waitFor();
  await allow(page);
};

/** @param {{ data: { full_name: string }[] }} found */
const names = (found) => found.data.map(({ full_name }) => full_name);

/** @param {string} name */
const basic = (name) => `Basic ${btoa(`${name}:${PASSWORD}`)}`;

for (const name of ["bob", "carol", "dave"]) {
  gitea.command(`admin user create --username ${name} --email ${name}@gitea.test --password ${PASSWORD} --must-change-password=false`);
  await create("/user/repos", basic(name), { name: "diary", private: true });
}

/**
 * The first file in a section of the manual.
 * @param {string} heading
 * @param {string} origin
 */
function example(heading, origin) {
  const section = readFileSync(join(ROOT, "docs", "sign-in.md"), "utf8").split(`## ${heading}\n`)[1];
  const [, file] = /```toml\n(.*?)```/s.exec(section) ?? assert.fail("The manual has no file.");
  return file.replaceAll("https://git.example.com", gitea.url).replace("https://mcp.example.com", origin);
}

test("two users sign in at Gitea, and each sees only their own private repository", async (t) => {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const application = { name: "MCP", confidential_client: true, redirect_uris: [`${origin}/oauth/callback`] };
  const { client_id, client_secret } = await create("/user/applications/oauth2", `token ${gitea.token}`, application);

  const settings = example("A provider", origin).replace('"mcp"', `"${client_id}"`);
  const args = ["--config", scratchFile(t, "gitea.toml", settings)];
  const { mcp } = await serve(t, args, { port, env: { GIT_SECRET: client_secret } });

  const { client, saved } = await signInTypeScript(t, mcp, person(await newPage(t, browser), "bob"));
  const carols = await callWithPython(mcp, "repoSearch", person(await newPage(t, browser), "carol"));
  assert.deepEqual(names(carols), ["carol/diary"]);
  assert.deepEqual(names(await call(client, "repoSearch")), ["bob/diary"]);
  assert.match(await refusal(client, "repoGet", { owner: "carol", repo: "diary" }), /404/);

  await t.test("the token has only the scopes of the file, and Gitea does not take the client's", async () => {
    assert.match(await refusal(client, "repoDelete", { owner: "bob", repo: "diary" }), /403/);
    const headers = { authorization: `Bearer ${saved.tokens.access_token}` };
    assert.equal((await fetch(`${gitea.url}/api/v1/user`, { headers })).status, 401);
  });

  await t.test("a refresh goes through Gitea, and the user is not asked again", async () => {
    saved.tokens.access_token = "expired";
    await sleep(TOKEN_MS);
    assert.deepEqual(names(await call(client, "repoSearch")), ["bob/diary"]);
    assert.equal(saved.pagesOpened, 1);
  });

  await t.test("a sign-in that Gitea has replaced leads to a new one, and not to an outage", async () => {
    const page = await newPage(t, browser);
    // Gitea remembers that bob has allowed this application.
    await signInTypeScript(t, mcp, (address) => logIn(page, "bob", address).then(() => allow(page)));
    await sleep(TOKEN_MS);
    await assert.rejects(call(client, "repoSearch"), UnauthorizedError);
    assert.equal(saved.pagesOpened, 2);
  });
});

test("with no provider, users give their own tokens, and each sees only their own private repository", async (t) => {
  /** @type {(name: string, scopes?: string[]) => Promise<{ id: number, sha1: string }>} */
  const newToken = (name, scopes = ["read:user", "read:repository"]) => create(`/users/${name}/tokens`, basic(name), { name: scopes.join(), scopes });
  const [bobs, carols, daves] = [await newToken("bob"), await newToken("carol"), await newToken("dave")];
  const port = await freePort();
  const file = scratchFile(t, "gitea.toml", `${example("Personal keys", `http://127.0.0.1:${port}`)}\n[audit]\nfile = "audit.jsonl"`);
  const server = await serve(t, ["--config", file], { port });
  assert.equal((await run(["check", "--config", file])).code, 0);

  /** @type {(...keys: string[]) => import("../support/sign-in.mjs").Person} Each but the last is refused. */
  const pasting = (...keys) => async (address) => {
    const page = await newPage(t, browser);
    await page.goto(address);
    assert.equal(await page.getByRole("link", { name: "Get a key" }).getAttribute("href"), `${gitea.url}/user/settings/applications`);
    for (const [index, key] of keys.entries()) {
      if (index > 0) assert.match(await page.getByRole("alert").innerText(), /may lack the permission/);
      await page.getByLabel("Your personal key").fill(key);
      await page.keyboard.press("Enter");
    }
  };
  const tooNarrow = await newToken("bob", ["read:repository"]);
  const { client: bob, saved } = await signInTypeScript(t, server.mcp, pasting(tooNarrow.sha1, ` ${bobs.sha1} `));
  const { client: carol } = await signInTypeScript(t, server.mcp, pasting(carols.sha1), { from: "sdk" });
  const dave = await connect(t, server.mcp, { headers: { authorization: `token ${daves.sha1}` } });
  for (const [name, client] of Object.entries({ bob, carol, dave })) assert.deepEqual(names(await call(client, "repoSearch")), [`${name}/diary`]);
  assert.match(await refusal(bob, "repoGet", { owner: "carol", repo: "diary" }), /404/);
  const subjects = () => auditLines(join(dirname(file), "audit.jsonl")).map(({ subject }) => subject).join();
  await until("the calls in the audit file", () => subjects() === "bob,carol,dave,bob");
  assert.ok(!(JSON.stringify(saved) + server.output()).includes(bobs.sha1));

  // Gitea lists tokens only for a password, and that 401 says nothing about the key.
  assert.match(await refusal(bob, "userGetTokens", { username: "bob" }), /401/);
  assert.deepEqual(names(await call(bob, "repoSearch")), ["bob/diary"]);

  for (const [name, { id }] of Object.entries({ bob: bobs, dave: daves })) {
    const deleted = await fetch(`${gitea.url}/api/v1/users/${name}/tokens/${id}`, { method: "DELETE", headers: { authorization: basic(name) } });
    assert.equal(deleted.status, 204);
  }
  await assert.rejects(call(bob, "repoSearch"), UnauthorizedError);
  assert.equal(saved.pagesOpened, 2);
  await assert.rejects(call(dave, "repoSearch"), /refused this key/);
  assert.deepEqual(names(await call(carol, "repoSearch")), ["carol/diary"]);
});
