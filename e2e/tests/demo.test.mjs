// Runs the demo script, and reads each of its connections with Inspector's command line. An upload and a view use Inspector's page.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { appendFileSync, cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { chromium as playwright } from "playwright-core";
import { call, connect, signIn } from "../support/clients.mjs";
import { ROOT, binary, chromium } from "../support/programs.mjs";
import { freePort, startProcess } from "../support/servers.mjs";
import { TOOLS } from "../support/tool-lists.mjs";

const INSPECTOR = join(ROOT, "demo", "node_modules", ".bin", "mcp-inspector");
const CALLERS = /** @type {const} */ ([
  ["anonymous", "anonymous"],
  ["alice-user", "alice"],
  ["root-admin", "root"],
]);

const [program] = ["todo-api", "book-catalog", "chat-room", "booking-notes"].map(binary);
// Keeps Inspector away from the developer's own settings and keychain.
const isolated = { HOME: mkdtempSync(join(tmpdir(), "inspector-")), MCP_INSPECTOR_SECRET_STORE: "memory" };

// The script runs in a second checkout, as it does when the samples were built elsewhere.
const checkout = join(isolated.HOME, "checkout");
const SCRIPT = join(checkout, "demo", "run.mjs");
const [MODULES, BUNDLE] = ["examples/chat-room/node_modules", "@microsoft/signalr/dist/browser/signalr.min.js"];
for (const path of ["demo/run.mjs", "demo/sign-in.mjs", `${MODULES}/.package-lock.json`, `${MODULES}/${BUNDLE}`]) cpSync(join(ROOT, path), join(checkout, path));
symlinkSync(join(ROOT, "demo", "node_modules"), join(checkout, "demo", "node_modules"));
appendFileSync(join(checkout, MODULES, BUNDLE), "\ndocument.title = 'The second checkout';");

async function freePorts() {
  /** @type {Record<string, string>} */
  const ports = {};
  for (const name of ["TODO", "BOOKS", "CHAT", "BOOKING", "CLIENT", "MCP_SANDBOX", "MCP_APP_ORIGIN"]) {
    ports[`${name}_PORT`] = String(await freePort());
  }
  return ports;
}

const settings = { ...isolated, SAMPLES_DIR: dirname(program), MCP_AUTO_OPEN_ENABLED: "false" };
const ports = await freePorts();
const demo = await startProcess(SCRIPT, { env: { ...settings, ...ports }, port: Number(ports.CLIENT_PORT), ready: "/" });
after(async () => {
  await demo.stop();
  rmSync(isolated.HOME, { recursive: true });
});
const configuration = demo.output().match(/configuration is in (.+)/)?.[1] ?? assert.fail(demo.output());

for (const [sample, lists] of Object.entries(TOOLS)) {
  for (const [label, caller] of CALLERS) {
    const connection = `${sample}-${label}`;
    test(`Inspector lists ${lists[caller].length} tools for ${connection}`, async () => {
      // With --strict, Inspector fails on a schema that some client would refuse.
      const args = ["--cli", "--config", configuration, "--server", connection, "--method", "tools/list", "--strict"];
      const { stdout } = await promisify(execFile)(INSPECTOR, args, { env: { ...process.env, ...isolated } });
      /** @type {{ tools: { name: string }[] }} */
      const { tools } = JSON.parse(stdout);
      assert.deepEqual(tools.map(({ name }) => name).sort(), lists[caller]);
    });
  }
}

test("a port that cannot be used stops the script, which names the variable to set", async () => {
  const taken = ["TODO", "BOOKS", "CHAT", "BOOKING", "CLIENT"].map((name) => [`${name}_PORT`, ports.CHAT_PORT]);
  for (const [variable, port] of [...taken, ["CHAT_PORT", "many"]]) {
    const env = { ...process.env, ...settings, ...(await freePorts()), [variable]: port };
    await assert.rejects(promisify(execFile)(SCRIPT, { env, timeout: 120_000 }), {
      code: 1,
      stderr: new RegExp(`^demo: .*${port}.* Set ${variable} to .*\\n$`),
    });
  }
});

/** @param {import("node:test").TestContext} t */
async function newPage(t) {
  const browser = await playwright.launch({ executablePath: chromium(), timeout: 180_000 });
  t.after(() => browser.close());
  const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
  page.setDefaultTimeout(60_000);
  return page;
}

test("the chat page takes its client from the script's checkout", async (t) => {
  const page = await newPage(t);
  await page.goto(`http://127.0.0.1:${ports.CHAT_PORT}`);
  await page.getByRole("status").getByText("Live").waitFor();
  assert.equal(await page.title(), "The second checkout");
});

/**
 * Inspector's page, connected to the to-do sample as alice.
 * @param {import("node:test").TestContext} t
 */
async function openAsAlice(t) {
  const page = await newPage(t);
  await page.goto(demo.output().match(new RegExp(`http://\\S+:${ports.CLIENT_PORT}\\S*`))?.[0] ?? assert.fail(demo.output()));
  await page.getByLabel('Connect or disconnect "todo-alice-user"').dispatchEvent("click");
  return page;
}

test("the output of `base64 FILE`, pasted into Inspector's form, is attached", async (t) => {
  const todos = `http://127.0.0.1:${ports.TODO_PORT}`;
  const token = await signIn(todos, "alice");
  const client = await connect(t, `${todos}/mcp`, { token });
  const { id } = await call(client, "todos_create", { title: "Frame the picture" });
  const picture = readFileSync(join(ROOT, "docs", "chat-room.png"));

  const page = await openAsAlice(t);
  await page.getByText("Tools", { exact: true }).first().click();
  await page.getByText("todos_attach", { exact: true }).click();
  await page.getByLabel(/^id\b/).fill(String(id));
  await page.getByLabel(/^filename\b/).fill("chat-room.png");
  await page.evaluate((text) => navigator.clipboard.writeText(text), picture.toString("base64").replace(/.{1,76}/g, "$&\n"));
  await page.getByLabel(/^base64\b/).press("ControlOrMeta+V");
  await page.getByRole("button", { name: "Execute Tool" }).click();
  const outcome = page.getByText(/"size"|not valid base64/).first();
  assert.doesNotMatch(await outcome.innerText(), /not valid/);

  const [attachment] = await call(client, "todos_list_attachments", { id });
  const { content } = await client.callTool({ name: "todos_read_attachment", arguments: { id, attachment_id: attachment.id } });
  assert.deepEqual(content, [{ type: "image", mimeType: "image/png", data: picture.toString("base64") }]);
});

test("Inspector shows the list in its view, where a checkbox changes an item", async (t) => {
  const todos = `http://127.0.0.1:${ports.TODO_PORT}`;
  const client = await connect(t, `${todos}/mcp`, { token: await signIn(todos, "alice") });
  const title = "Mend the <b>fence</b>";
  const { id } = await call(client, "todos_create", { title });

  const page = await openAsAlice(t);
  await page.getByText("Apps", { exact: true }).first().click();
  await page.getByText("todos_board", { exact: true }).first().click();
  await page.getByRole("button", { name: "Open App" }).click();
  // The view is in a frame of its own, inside Inspector's sandbox.
  const box = page.frameLocator("iframe").frameLocator("iframe").getByRole("checkbox", { name: title });
  await box.click();
  for (let tries = 0; !(await call(client, "todos_get", { id })).completed; tries++) {
    assert.ok(tries < 300, "The item was not changed.");
    await page.waitForTimeout(100);
  }
  assert.equal(await box.evaluate((box) => box.ownerDocument.documentElement.style.colorScheme), "light");
});

test("in Inspector, the export is a task that ends with the checklist", async (t) => {
  const todos = `http://127.0.0.1:${ports.TODO_PORT}`;
  await call(await connect(t, `${todos}/mcp`, { token: await signIn(todos, "alice") }), "todos_create", { title: "Pack the tent" });
  const page = await openAsAlice(t);
  await page.getByText("Tools", { exact: true }).first().click();
  await page.getByText("todos_export", { exact: true }).click();
  await page.getByRole("button", { name: "Execute Tool" }).click();
  await page.getByText(/\[ \] Pack the tent/).first().waitFor();
});

test("an installation that was interrupted is made again", async () => {
  rmSync(join(checkout, MODULES, ".package-lock.json"));
  writeFileSync(join(checkout, "npm"), '#!/bin/sh\necho "npm $1 in $PWD"; exit 1', { mode: 0o755 });
  const env = { ...process.env, ...settings, ...(await freePorts()), PATH: `${checkout}:${process.env.PATH}` };
  await assert.rejects(promisify(execFile)(SCRIPT, { env, timeout: 120_000 }), { stdout: /^npm ci in .*chat-room$/m });
});

test("Ctrl-C stops everything, and removes the tokens", async () => {
  assert.equal(await demo.stop("SIGINT"), 0);
  for (const port of Object.values(ports)) await assert.rejects(fetch(`http://127.0.0.1:${port}/health`));
  assert.ok(!existsSync(configuration));
});
