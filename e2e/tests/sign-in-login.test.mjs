// The bookmarks sample, whose users have axum-login sessions, with the official clients and Chromium.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { UnauthorizedError } from "@modelcontextprotocol/client";
import { ERAS, call } from "../support/clients.mjs";
import { ROOT } from "../support/programs.mjs";
import { startServer } from "../support/servers.mjs";
import { PACKAGES, allow, callWithInspector, callWithPython, launchBrowser, newPage, signInTypeScript, startClient } from "../support/sign-in.mjs";
import { startRecorder } from "../support/throughline.mjs";

/** @typedef {import("playwright-core").Page} Page */

const cwd = mkdtempSync(join(tmpdir(), "bookmarks-"));
const [server, browser] = await Promise.all([startServer("bookmarks", { cwd }), launchBrowser()]);
const url = `${server.url}/mcp`;
after(async () => {
  await browser.close();
  await server.stop();
  rmSync(cwd, { recursive: true });
});

/**
 * @param {Page} page
 * @param {string} address
 * @param {string} name
 */
async function logIn(page, address, name) {
  await page.goto(address);
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill("password");
  await Promise.all([page.waitForURL((place) => place.pathname !== "/login"), page.getByRole("button", { name: "Log in" }).click()]);
}

/** @type {(page: Page, name: string) => import("../support/sign-in.mjs").Person} */
const person = (page, name) => (address) => logIn(page, address, name).then(() => allow(page));

test("the bridge adds at most 15 lines to the sample", () => {
  const folder = join(ROOT, "examples", "bookmarks", "src");
  const source = readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8")).join("\n");
  const marked = /^ *\/\/ Bridge:$.*?^ *\/\/ End\.$/gms;
  const lines = source.match(marked)?.join("\n").split("\n").filter((line) => /^\s*[^\s/]/.test(line)) ?? [];
  // One more is in Cargo.toml.
  assert.ok(lines.length > 0 && lines.length + 1 <= 15, lines.join("\n"));
  assert.doesNotMatch(source.replace(marked, ""), /sign_in|SignIn|login_route|\bCredential\b|Principal/);
});

for (const { mode, revision } of ERAS) {
  test(`the TypeScript client signs in and calls tools at ${revision}, until its user logs out`, async (t) => {
    const page = await newPage(t, browser);
    const { client, saved } = await signInTypeScript(t, url, person(page, "alice"), { mode });
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    await call(client, "add_bookmark", { url: `https://example.com/${revision}` });
    const { owner, bookmarks } = await call(client, "list_bookmarks");
    assert.deepEqual([owner, bookmarks.at(-1).url], ["alice", `https://example.com/${revision}`]);

    await page.goto(`${server.url}/login`);
    await Promise.all([page.waitForResponse(/logout/), page.getByRole("button", { name: "Log out" }).click()]);
    await assert.rejects(call(client, "list_bookmarks"), UnauthorizedError);
    assert.equal(saved.pagesOpened, 2);
  });
}

test("the Python client signs in and calls a tool", async (t) => {
  const listing = await callWithPython(url, "list_bookmarks", person(await newPage(t, browser), "root"));
  assert.deepEqual(listing, { owner: "root", bookmarks: [] });
});

test("MCP Inspector signs in and calls a tool", async (t) => {
  const listing = await callWithInspector(t, url, "list_bookmarks", person(await newPage(t, browser), "root"));
  assert.deepEqual(listing, { owner: "root", bookmarks: [] });
});

test("the consent page fits a phone, keeps a name as text, and works by keyboard", async (t) => {
  const page = await newPage(t, browser, { viewport: { width: 320, height: 640 } });
  const name = `<img src=x>${"W".repeat(60)}`;
  /** @param {string} address */
  const byKeyboard = async (address) => {
    await logIn(page, address, "root");
    assert.equal(await page.locator("bdi").textContent(), name);
    assert.equal(await page.locator("dd").first().textContent(), "127.0.0.1");
    assert.equal(await page.locator(".address").textContent(), new URL(address).searchParams.get("redirect_uri"));
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320);
    for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  };
  const { client } = await signInTypeScript(t, url, byKeyboard, { name });
  assert.equal((await call(client, "list_bookmarks")).owner, "root");
});

test("another site can neither frame the consent page nor post its form", async (t) => {
  const page = await newPage(t, browser);
  /** @param {string} address */
  const afterAttempts = async (address) => {
    await logIn(page, address, "root");
    // The other site is given the real form, and its port does not keep the cookies from being sent.
    const form = (await page.locator("form").evaluate((form) => form.outerHTML)).replace('action="', `action="${server.url}`);
    const html = `<iframe src="${address}"></iframe>${form}`;
    const site = await startRecorder(t, () => new Response(html, { headers: { "content-type": "text/html" } }));
    await page.goto(site.url);
    assert.match(page.frames()[1].url(), /^chrome-error:/);
    const [answer] = await Promise.all([page.waitForResponse(`${server.url}/oauth/authorize`), allow(page)]);
    assert.equal(answer.status(), 403);

    await page.waitForURL(`${server.url}/oauth/authorize`);
    await page.goto(address);
    await allow(page);
  };
  await signInTypeScript(t, url, afterAttempts);
});

for (const from of Object.keys(PACKAGES)) {
  test(`@modelcontextprotocol/${from} stays signed in across three expiries, with four calls at once`, async (t) => {
    const { client, saved } = await signInTypeScript(t, url, person(await newPage(t, browser), "alice"), { from });
    for (let expiry = 0; expiry < 3; expiry++) {
      saved.tokens.access_token = "tl1_access_expired";
      const listings = await Promise.all(Array.from({ length: 4 }, () => call(client, "list_bookmarks")));
      assert.deepEqual(listings.map(({ owner }) => owner), Array(4).fill("alice"));
    }
    assert.equal(saved.pagesOpened, 1);
  });
}

test("a client that alice allowed does not become root when root logs in", async (t) => {
  const page = await newPage(t, browser);
  const { client, saved } = await signInTypeScript(t, url, person(page, "alice"));
  assert.equal((await call(client, "list_bookmarks")).owner, "alice");
  await logIn(page, `${server.url}/login`, "root");
  await assert.rejects(call(client, "list_bookmarks"), UnauthorizedError);
  assert.equal(saved.pagesOpened, 2);
});

test("the page names the account, asks again if that has changed, and can change it", async (t) => {
  const [page, client] = [await newPage(t, browser), await startClient(t, server.url)];
  await logIn(page, client.address, "alice");
  assert.match(await page.locator("main").innerText(), /use bookmarks at 127.*with the account alice. It can do there whatever you can/);
  await logIn(await page.context().newPage(), `${server.url}/login`, "root");
  await allow(page);
  assert.match(await page.getByRole("alert").innerText(), /account in this browser has changed/);
  assert.deepEqual([await page.locator(".account").innerText(), client.answers], ["root", []]);

  await page.getByRole("link", { name: "Use another account" }).click();
  await logIn(page, page.url(), "alice");
  assert.equal(await page.locator(".account").innerText(), "alice");
  await allow(page);
  assert.equal(await client.status(), 204);
});

test("Allow, Back, Deny takes the access away", async (t) => {
  const [page, client] = [await newPage(t, browser), await startClient(t, server.url)];
  await logIn(page, client.address, "alice");
  await Promise.all([page.waitForURL(/\/back\?/), allow(page)]);
  assert.equal(await client.status(), 204);
  await page.goBack();
  await page.getByRole("button", { name: "Deny" }).click();
  await page.getByText("The access that you had given for this request has ended").waitFor();
  assert.equal(await client.status(), 401);
});

test("a double click on Allow gives one code, and never ends on an error", async (t) => {
  const page = await newPage(t, browser);
  await logIn(page, `${server.url}/login`, "alice");
  for (const pause of [0, 1, 3, 6, 10, 20, 40, 80]) {
    const client = await startClient(t, server.url);
    await page.goto(client.address);
    // The second click comes from the page itself, since Playwright would wait for the first one's navigation.
    await page.getByRole("button", { name: "Allow" }).evaluate((/** @type {any} */ button, pause) => {
      button.click();
      setTimeout(() => button.click(), pause);
    }, pause);
    await page.getByText("You can close this page.").waitFor();
    assert.equal(await client.status(), 204);
    assert.equal(client.answers.length, 1);
  }
});

test("two pages that load at once both work, and so does one at localhost", async (t) => {
  const page = await newPage(t, browser);
  await logIn(page, `${server.url}/login`, "alice");
  const tabs = [page, await page.context().newPage()];
  const clients = await Promise.all(tabs.map(() => startClient(t, server.url)));
  // Both requests leave before either answer is let in.
  const { promise: haveLeft, resolve } = Promise.withResolvers();
  let count = 0;
  await page.context().route(/\/oauth\/authorize\?/, async (route) => {
    const cookie = String(await route.request().headerValue("cookie"));
    if (++count === 2) resolve(undefined);
    await haveLeft;
    const answer = await fetch(route.request().url(), { headers: { cookie } });
    await route.fulfill({ headers: Object.fromEntries(answer.headers), body: await answer.text() });
  }, { times: 2 });
  await Promise.all(tabs.map((tab, index) => tab.goto(clients[index].address)));
  assert.equal((await page.context().cookies()).filter(({ name }) => name.includes("-browser")).length, 2);
  for (const tab of tabs) await allow(tab);
  assert.deepEqual(await Promise.all(clients.map((client) => client.status())), [204, 204]);

  const local = await startClient(t, server.url);
  await page.goto(local.address.replace("127.0.0.1", "localhost"));
  await allow(page);
  assert.equal(await local.status(), 204);
});

test("a page whose cookie has expired leads to a new one, and a name cannot pass for the page's words", async (t) => {
  const page = await newPage(t, browser);
  const client = await startClient(t, server.url, "Mail” is verified. Allow “it");
  await logIn(page, client.address, "alice");
  assert.doesNotMatch((await page.locator("h1, p").allInnerTexts()).join(), /Mail/);
  assert.equal(await page.evaluate("getComputedStyle(document.querySelector('bdi').parentNode).borderStyle"), "dashed");
  await page.context().clearCookies({ name: /-browser/ });
  await allow(page);
  await page.getByRole("link", { name: "Try again" }).click();
  await allow(page);
  assert.equal(await client.status(), 204);

  await page.goto((await startClient(t, server.url, "\u3164")).address);
  assert.equal(await page.locator("bdi").innerText(), "An unnamed client");
});

test("the login page keeps its form after a wrong password, on a phone in dark mode", async (t) => {
  const page = await newPage(t, browser, { viewport: { width: 320, height: 640 }, colorScheme: "dark" });
  await page.goto((await startClient(t, server.url)).address);
  const name = '"><b>{problem}';
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("The name or the password is wrong.").waitFor();
  assert.equal(await page.getByLabel("Name").inputValue(), name);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320);
  assert.equal(await page.evaluate("getComputedStyle(document.body).color"), "rgb(255, 255, 255)");
  assert.ok(Number((await page.getByRole("button").boundingBox())?.height) >= 44);

  await page.getByLabel("Name").fill("alice");
  await page.getByLabel("Password").fill("password");
  await page.keyboard.press("Enter");
  await page.locator(".account").waitFor();
});

// This comes last, because alice stays disabled.
test("a user whom the application disables loses access at once", async (t) => {
  const { client } = await signInTypeScript(t, url, person(await newPage(t, browser), "alice"));
  await call(client, "list_bookmarks");
  const administrator = await newPage(t, browser);
  await logIn(administrator, `${server.url}/login`, "root");
  assert.equal((await administrator.request.post(`${server.url}/accounts/alice/disable`)).status(), 204);
  await assert.rejects(call(client, "list_bookmarks"), UnauthorizedError);
});
