// The chat-room sample's page, in Chromium.
import assert from "node:assert/strict";
import { after, it } from "node:test";
import { SignJWT } from "jose";
import { chromium as playwright } from "playwright-core";
import { call, connect, signIn } from "../support/clients.mjs";
import { until } from "../support/hubs.mjs";
import { chromium } from "../support/programs.mjs";
import { startServer } from "../support/servers.mjs";

const SECRET = "a key that outlives a restart";
const UNREACHABLE = "The server cannot be reached. Try again when the room is live.";
const PHONE = { viewport: { width: 360, height: 640 }, isMobile: true, hasTouch: true };

const browser = await playwright.launch({ executablePath: chromium(), timeout: 180_000 });
after(() => browser.close());

/**
 * Starts a server, has an agent write some messages as root, and signs in on the page.
 * @param {import("node:test").TestContext} t
 * @param {string} user
 * @param {{ messages?: number, device?: import("playwright-core").BrowserContextOptions, prepare?: (page: import("playwright-core").Page) => Promise<unknown> }} [options]
 */
async function openRoom(t, user, { messages = 0, device, prepare } = {}) {
  let server = await startServer("chat-room", { env: { JWT_SECRET: SECRET } });
  t.after(() => server.stop("SIGKILL"));
  const agent = await connect(t, `${server.url}/mcp`, { token: await signIn(server.url, "root") });
  for (let number = 1; number <= messages; number++) await call(agent, "chat_send_message", { text: `Message ${number}` });
  const page = await browser.newPage(device);
  t.after(() => page.close());
  page.setDefaultTimeout(20_000);
  const room = {
    page,
    agent,
    box: page.getByLabel("Message", { exact: true }),
    banner: page.getByRole("alert"),
    deletes: page.getByRole("button", { name: "Delete" }),
    /** @param {string} name */
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    /** @param {string} status */
    becomes: (status) => page.getByRole("status").getByText(status).waitFor(),
    /** @param {string} name */
    async submitName(name) {
      await page.getByLabel("User name").fill(name);
      await page.getByLabel("Password").fill("password");
      await room.press("Sign in");
    },
    /** @param {string} name */
    async enter(name) {
      await room.submitName(name);
      await page.getByText(`Signed in as ${name}`).waitFor();
    },
    /** @param {string} text */
    async agentSays(text) {
      await call(agent, "chat_send_message", { text });
      await page.getByText(text, { exact: true }).waitFor();
    },
    /** How far the room is scrolled from its start and from its end. */
    scroll: () =>
      page.locator("main").evaluate((main) => ({ top: main.scrollTop, rest: main.scrollHeight - main.scrollTop - main.clientHeight })),
    focused: () => page.locator("body").evaluate(({ ownerDocument: { activeElement } }) => activeElement?.id || activeElement?.localName),
    /** @param {NodeJS.Signals} signal */
    signal: (signal) => process.kill(server.pid ?? assert.fail(), signal),
    async stop() {
      await server.stop();
      await room.becomes("Reconnecting");
    },
    async start(JWT_SECRET = SECRET) {
      server = await startServer("chat-room", { port: server.port, env: { JWT_SECRET } });
      await room.becomes("Live");
    },
  };
  await prepare?.(page);
  await page.goto(server.url);
  await room.becomes("Live");
  // The page draws the messages anew once it has connected as the user.
  const drawn = messages > 0 && (await page.locator("li").first().elementHandle());
  await room.enter(user);
  if (drawn) await drawn.waitForElementState("hidden");
  return room;
}

it("a browser signs in and sees an agent's message arrive, with its markup as text", async (t) => {
  const server = await startServer("chat-room", { env: { RUST_LOG: "trace" } });
  t.after(() => server.stop());
  const page = await browser.newPage();
  t.after(() => page.close());
  page.setDefaultTimeout(60_000);
  /** @type {[string[], string[]]} */
  const [requested, errors] = [[], []];
  page.on("request", (request) => requested.push(request.url()));
  page.on("websocket", (socket) => requested.push(socket.url()));
  page.on("pageerror", (error) => errors.push(error.message));

  await page.goto(server.url);
  await page.getByLabel("User name").fill("alice");
  await page.getByLabel("Password").fill("wrong");
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByText("That user name and password do not match.").waitFor();
  await page.getByLabel("Password").fill("password");
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByText("Signed in as alice").waitFor();
  await page.getByLabel("Message", { exact: true }).fill("From the browser");
  await page.getByRole("button", { name: "Send" }).click();
  await page.getByText("From the browser").waitFor();

  const agent = await connect(t, `${server.url}/mcp`, { token: await signIn(server.url, "root") });
  const text = `<script>document.title = "run"</script><img src="x" onerror="document.title = 'run'">`;
  const sent = await agent.callTool({ name: "chat_send_message", arguments: { text } });
  await page.getByText(text).waitFor();
  assert.deepEqual(await page.locator("li .text").allTextContents(), ["From the browser", text]);
  assert.deepEqual(await page.locator("li .user").allTextContents(), ["alice", "root"]);
  assert.equal(await page.locator("main script, main img").count(), 0);
  assert.equal(await page.title(), "Chat room");

  const { id } = /** @type {{ id: number }} */ (sent.structuredContent);
  await agent.callTool({ name: "chat_delete_message", arguments: { id } });
  await page.getByText(text).waitFor({ state: "detached" });

  assert.deepEqual(errors, []);
  assert.deepEqual(requested.filter((url) => new URL(url).port !== String(server.port)), [], "the page works offline");
  const token = requested.map((url) => new URL(url).searchParams.get("access_token")).find(Boolean);
  assert.ok(token, "a browser sends its token in the query");
  assert.ok(!server.output().includes(token), "the token is in the log");
});

it("a double click deletes one message", async (t) => {
  const { page, deletes, agentSays } = await openRoom(t, "root", { messages: 30 });
  await deletes.last().click();
  await page.getByText("Message 30").waitFor({ state: "detached" });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await agentSays("Done");
  assert.deepEqual((await page.locator("li .text").allTextContents()).slice(-3), ["Message 28", "Message 29", "Done"]);
});

it("two taps on Delete, 400 ms apart, delete one message, and a later tap deletes the next", async (t) => {
  const { page, deletes, agentSays } = await openRoom(t, "root", { messages: 30, device: PHONE });
  // With the page's clock stopped, a slow machine cannot stretch the pause.
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  await deletes.last().tap();
  await page.getByText("Message 30").waitFor({ state: "detached" });
  await page.clock.runFor(400);
  await deletes.last().dispatchEvent("click", { detail: 1 });
  await agentSays("Done");
  assert.deepEqual((await page.locator("li .text").allTextContents()).slice(-2), ["Message 29", "Done"]);
  await page.clock.runFor(600);
  await deletes.last().dispatchEvent("click", { detail: 1 });
  await page.getByText("Done").waitFor({ state: "detached" });
});

it("a user who cannot delete can scroll the room by keyboard", async (t) => {
  const { page, box, scroll, focused } = await openRoom(t, "alice", { messages: 30 });
  await box.press("Shift+Tab");
  assert.equal(await focused(), "main");
  await page.keyboard.press("Home");
  await until("the start to show", async () => (await scroll()).top === 0);
});

for (const hasArrived of [true, false]) {
  it(`if the connection drops ${hasArrived ? "after" : "before"} the server gets a message, the box shows whether to send it again`, async (t) => {
    /** @param {import("playwright-core").Page} page */
    const prepare = (page) =>
      page.routeWebSocket(/hubs/, (browser) => {
        const server = browser.connectToServer();
        browser.onMessage((frame) => (!hasArrived && frame.includes("Hello") ? browser.close() : server.send(frame)));
        server.onMessage((frame) => (frame.includes("Hello") && frame.includes('"target":"message"') ? browser.close() : browser.send(frame)));
      });
    const { page, box, press, becomes } = await openRoom(t, "alice", { messages: 1, prepare });
    await box.fill("Hello");
    await press("Send");
    await becomes("Reconnecting");
    await becomes("Live");
    assert.deepEqual([await page.locator("li.mine").count(), await box.inputValue()], hasArrived ? [1, ""] : [0, "Hello"]);
  });
}

it("without its client, the page says where the server looks for it", async (t) => {
  const server = await startServer("chat-room", { env: { SIGNALR_CLIENT: "/nowhere/signalr.min.js" } });
  t.after(() => server.stop());
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(server.url);
  assert.match(await page.getByRole("alert").innerText(), /at \/nowhere\/signalr.min.js\. .* set SIGNALR_CLIENT/);
});

it("new messages stay in sight under a banner", async (t) => {
  const { box, press, banner, agentSays, scroll } = await openRoom(t, "alice", { messages: 30 });
  await box.fill(" ");
  await press("Send");
  await banner.waitFor();
  for (const text of ["One", "Two", "Three"]) await agentSays(text);
  assert.ok((await scroll()).rest < 2);
});

it("a reader who has scrolled up is moved only by what they send from this page", async (t) => {
  const { page, box, press, agentSays, scroll } = await openRoom(t, "root", { messages: 30 });
  await page.locator("main").evaluate((main) => main.scrollTo(0, 100));
  await agentSays("From an agent with the same account");
  assert.equal((await scroll()).top, 100);
  await box.fill("From the page");
  await press("Send");
  await until("the end to show", async () => (await scroll()).rest < 2);
});

it("a draft outlasts its session for its author, and for nobody else", async (t) => {
  const { page, box, banner, enter, stop, start } = await openRoom(t, "alice");
  await box.fill("Private");
  for (const [user, expected] of [["alice", "Private"], ["root", ""]]) {
    await stop();
    await start(`a new key before ${user} signs in`);
    assert.equal(await banner.innerText(), "Your session has ended. Sign in again.");
    await page.keyboard.type("the rest of a sentence");
    assert.equal(await page.getByLabel("User name").inputValue(), "");
    await enter(user);
    assert.equal(await box.inputValue(), expected);
  }
});

it("while the server is down, Send says so until it is back, and keeps the text", async (t) => {
  const { box, press, banner, stop, start } = await openRoom(t, "alice");
  await stop();
  await box.fill("Hello");
  await press("Send");
  assert.equal(await banner.innerText(), UNREACHABLE);
  await start();
  assert.equal(await banner.count(), 0);
  assert.equal(await box.inputValue(), "Hello");
});

it("while the server is down, Sign out works, and Sign in says why it does not", async (t) => {
  const { page, press, banner, deletes, submitName, stop, start } = await openRoom(t, "root", { messages: 1 });
  await stop();
  await press("Sign out");
  assert.ok(await page.getByLabel("User name").isVisible());
  assert.equal(await deletes.count(), 0);
  await submitName("alice");
  assert.equal(await banner.innerText(), UNREACHABLE);
  await start();
  assert.equal(await banner.count(), 0);
});

it("with a hung server, a message stays in its box, and is sent once", async (t) => {
  const { page, box, press, banner, signal, agentSays } = await openRoom(t, "alice", { messages: 1 });
  signal("SIGSTOP");
  await box.fill("Hello");
  await press("Send");
  assert.equal(await box.inputValue(), "Hello");
  await box.press("Enter");
  assert.match(await banner.innerText(), /has not answered yet/);
  signal("SIGCONT");
  await banner.waitFor({ state: "hidden" });
  assert.equal(await box.inputValue(), "");
  await agentSays("Done");
  assert.deepEqual(await page.locator("li .text").allTextContents(), ["Message 1", "Hello", "Done"]);
});

it("a token that expires on an open connection brings back the sign-in form", async (t) => {
  const { page, box, press, banner, becomes, enter } = await openRoom(t, "alice");
  // The server accepts a token for 60 seconds past its expiry, so this one has 10 left.
  const exp = Math.floor(Date.now() / 1000) - 50;
  const token = await new SignJWT({ sub: "alice", admin: false, exp }).setProtectedHeader({ alg: "HS256" }).sign(Buffer.from(SECRET));
  await page.evaluate((token) => sessionStorage.setItem("token", token), token);
  await page.reload();
  await becomes("Live");
  await box.fill("Late");
  await until("the token to expire", () => Date.now() > (exp + 61) * 1000);
  await press("Send");
  assert.equal(await banner.innerText(), "Your session has ended. Sign in again.");
  await enter("alice");
  assert.equal(await box.inputValue(), "Late");
});

it("a long paste is told the limit in characters, and is kept", async (t) => {
  const { page, box, press, banner } = await openRoom(t, "alice", { messages: 1 });
  await box.fill("x".repeat(40_000));
  await press("Send");
  assert.equal(await banner.innerText(), "A message has at most 2,000 characters. This one has 40,000.");
  assert.equal((await box.inputValue()).length, 40_000);
  await box.fill("🥛".repeat(2000));
  await press("Send");
  await page.locator("li.mine").waitFor();
});

it("the focus has somewhere to go after Delete and Sign out", async (t) => {
  const { page, press, deletes, focused } = await openRoom(t, "root", { messages: 2 });
  const seen = [];
  for (const text of ["Message 1", "Message 2"]) {
    await deletes.first().press("Enter");
    await page.getByText(text).waitFor({ state: "detached" });
    seen.push(await focused());
  }
  await press("Sign out");
  await page.getByLabel("User name").waitFor();
  assert.deepEqual([...seen, await focused()], ["li", "text", "username"]);
});

it("on a phone", async (t) => {
  const { page, deletes } = await openRoom(t, "root", { messages: 2, device: PHONE });
  await t.test("each Delete button names its message", async () => {
    assert.equal(await page.getByRole("button", { name: "Delete root's message: Message 2" }).count(), 1);
  });
  await t.test("the buttons fit a finger", async () => {
    for (const button of [deletes.first(), page.getByRole("button", { name: "Sign out" })]) {
      assert.ok(((await button.boundingBox())?.height ?? 0) >= 44);
    }
  });
  await t.test("the user name is not capitalised", async () => {
    assert.equal(await page.getByLabel("User name").getAttribute("autocapitalize"), "none");
  });
});

it("the page says how many messages are kept, and can delete one that no longer is", async (t) => {
  const { page, banner, deletes, agentSays } = await openRoom(t, "root", { messages: 51 });
  assert.ok(await page.getByText(`only its last ${await page.locator("li").count()} messages`).isVisible());
  await agentSays("One more");
  await deletes.first().click();
  await page.getByText("Message 2", { exact: true }).waitFor({ state: "detached" });
  await agentSays("Done");
  assert.equal(await banner.count(), 0);
});
