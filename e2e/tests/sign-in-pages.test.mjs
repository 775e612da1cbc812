// The pages around a visit to a provider, in Chromium, and the store through a full disk and a crash.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { logInAtProvider, setUp, signInAs } from "../support/bridge.mjs";
import { until } from "../support/hubs.mjs";
import { startProcess } from "../support/servers.mjs";
import { allow, launchBrowser, newPage, startClient } from "../support/sign-in.mjs";
import { program, serve, startRecorder } from "../support/throughline.mjs";

const browser = await launchBrowser();
after(() => browser.close());

/** @param {import("node:test").TestContext} t */
async function start(t) {
  const parts = await setUp(t);
  await serve(t, parts.write("send_token = true"), { port: parts.port, env: parts.env });
  return { ...parts, page: await newPage(t, browser), client: await startClient(t, parts.origin) };
}

test("the person sees which account was used before the client gets a code, and can use another", async (t) => {
  const { page, client } = await start(t);
  await page.goto(client.address);
  await allow(page);
  await logInAtProvider(page, "alice");
  await page.reload();
  assert.match(await page.locator("main").innerText(), /use Who at 127.*with the account alice/);
  assert.deepEqual(client.answers, []);

  await page.getByRole("button", { name: "Use another account" }).click();
  await page.getByLabel("Account").fill("bob");
  await page.getByRole("button").click();
  assert.equal(await page.locator(".account").innerText(), "bob");
  await Promise.all([page.waitForURL(/\/back\?/), allow(page)]);
  assert.equal(await client.status(), 204);

  await page.goBack();
  await page.getByRole("button", { name: "Deny" }).click();
  await page.getByText("has ended").waitFor();
  assert.equal(await client.status(), 401);
});

test("a second tab does not break the first", async (t) => {
  const { origin, page, client } = await start(t);
  const [second, other] = [await page.context().newPage(), await startClient(t, origin)];
  await page.goto(client.address);
  await allow(page);
  await page.getByLabel("Account").waitFor();
  await second.goto(other.address);
  await allow(second);
  for (const tab of [page, second]) await logInAtProvider(tab, "alice");
  for (const tab of [page, second]) await allow(tab);
  assert.deepEqual([await client.status(), await other.status()], [204, 204]);
});

test("a provider that has gone down gets our page, whose link works once it is back", async (t) => {
  const { provider, page, client } = await start(t);
  await page.goto(client.address);
  await provider.stop();
  await allow(page);
  await page.getByText("provider is not answering").waitFor();
  await provider.resume();
  await page.getByRole("link", { name: "Try again" }).click();
  await signInAs(page, page.url(), "alice");
  assert.equal(await client.status(), 204);
});

test("a cancel at the provider reaches the client as a cancel", async (t) => {
  const { page, client } = await start(t);
  await page.goto(client.address);
  await allow(page);
  await Promise.all([page.waitForURL(/\/back\?/), page.getByRole("link", { name: "Cancel" }).click()]);
  assert.equal(client.answers[0].get("error"), "access_denied");
  assert.match(String(client.answers[0].get("error_description")), /^The sign-in was cancelled/);
});

test("after a full disk the store works again by itself", async (t) => {
  const { port, origin, env, write } = await setUp(t);
  // A limit on the size of files makes writes fail, once the signal that comes with it is ignored.
  const args = ["-c", 'trap "" XFSZ; exec "$@"', "sh", program(), "serve", "--listen", `127.0.0.1:${port}`, ...write("send_token = true")];
  const server = await startProcess("sh", { args, port, env });
  t.after(() => server.stop());
  const limitFiles = (/** @type {string} */ bytes) => execFileSync("prlimit", [`--pid=${server.pid}`, `--fsize=${bytes}:`]);
  const client = await startClient(t, origin);
  await signInAs(await newPage(t, browser), client.address, "alice");
  const body = new URLSearchParams({ client_id: client.client_id, token: (await client.tokens).access_token });
  const revoke = async () => (await fetch(`${origin}/oauth/revoke`, { method: "POST", body })).status;

  limitFiles("0");
  assert.deepEqual([await revoke(), await revoke()], [503, 503]);
  limitFiles("unlimited");
  assert.deepEqual([await client.status(), await revoke(), await client.status()], [204, 200, 401]);
  const next = await startClient(t, origin);
  await signInAs(await newPage(t, browser), next.address, "bob");
  assert.equal(await next.status(), 204);
});

test("a crash during a renewal locks nobody out", async (t) => {
  const { port, origin, provider, env, write } = await setUp(t, { tokenSeconds: 4 });
  let isStuck = false;
  const relay = await startRecorder(t, async ({ method, headers, body }) => {
    if (method !== "POST") return new Response(null, { status: 405 });
    if (isStuck) return new Promise(() => {});
    return fetch(provider.tokenUrl, { method, headers: { authorization: String(headers.authorization) }, body: new URLSearchParams(String(body)) });
  });
  const args = write('scopes = ["openid"]\nsend_token = true', { place: `authorize_url = "${provider.issuer}/auth"\ntoken_url = "${relay.url}/token"` });
  const first = await serve(t, args, { port, env });
  const client = await startClient(t, origin);
  await signInAs(await newPage(t, browser), client.address, "alice");
  await client.tokens;

  await sleep(4000);
  isStuck = true;
  const [asked, cutOff] = [relay.requests.length, assert.rejects(client.status())];
  await until("the renewal", () => relay.requests.length > asked);
  await Promise.all([first.stop("SIGKILL"), cutOff]);
  isStuck = false;
  await serve(t, args, { port, env });
  assert.equal(await client.status(), 204);
});

test("wrong keys are counted by the peer's address, with no audit trail or rate limit that needs it", async (t) => {
  const { port, url, api, apiKeys, env, write } = await setUp(t);
  const args = write("", { top: apiKeys });
  writeFileSync(args[1], `${apiKeys}\n[sign_in]\npublic_url = "http://127.0.0.1:${port}"\n[sign_in.personal_key]\ncheck = "me"\nsubject = "sub"`);
  await serve(t, args, { port, env });
  /** @type {(localAddress: string, key: string) => Promise<number | undefined>} */
  const guess = async (localAddress, key) => {
    const [response] = await once(request(url, { method: "POST", localAddress, headers: { authorization: `Bearer ${key}` } }).end(), "response");
    return response.resume().statusCode;
  };
  const statuses = [];
  for (let number = 0; number < 60; number++) statuses.push(await guess("127.0.0.2", `guess-${number}`));
  assert.ok(statuses.includes(429) && api.requests.length < 60);
  assert.equal(await guess("127.0.0.3", "another"), 401);
});
