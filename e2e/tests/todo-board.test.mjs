// The to-do sample's view in Chromium, in a host that can delay and refuse its calls. demo.test.mjs opens it in Inspector.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { call, connect, signIn } from "../support/clients.mjs";
import { startServer } from "../support/servers.mjs";
import { launchBrowser, newPage } from "../support/sign-in.mjs";

const HOST = `<iframe sandbox="allow-scripts" style="width: 400px; height: 300px"></iframe><script>
  const tell = (message) => frames[0].postMessage({ jsonrpc: "2.0", ...message }, "*");
  addEventListener("message", async ({ data }) => (await answer(data)).forEach(tell));
</script>`;

const browser = await launchBrowser();
after(() => browser.close());

/**
 * @param {import("node:test").TestContext} t
 * @param {number} count How many items the list has.
 * @param {Record<string, unknown>} [filter]
 */
async function openBoard(t, count, filter = {}) {
  const server = await startServer("todo-api");
  t.after(() => server.stop());
  const client = await connect(t, `${server.url}/mcp`, { token: await signIn(server.url, "alice") });
  for (let number = 1; number <= count; number++) await call(client, "todos_create", { title: `Item ${number}.` });
  const listed = (await client.listTools()).tools.find(({ name }) => name === "todos_board");
  const [view] = (await client.readResource({ uri: /** @type {any} */ (listed)._meta.ui.resourceUri })).contents;

  const page = await newPage(t, browser);
  const host = { permits: async () => true };
  await page.exposeFunction("answer", async (/** @type {any} */ { id, method, params }) => {
    if (method === "ui/initialize") return [{ id, result: { hostContext: { theme: "dark" } } }];
    if (method === "tools/call") return [(await host.permits()) ? { id, result: await client.callTool(params) } : { id, error: { code: -32000, message: "No" } }];
    if (method !== "ui/notifications/initialized") return [];
    return [
      { method: "ui/notifications/tool-input", params: { arguments: filter } },
      { method: "ui/notifications/tool-result", params: await client.callTool({ name: "todos_board", arguments: filter }) },
    ];
  });
  await page.setContent(HOST);
  await page.locator("iframe").evaluate((frame, html) => frame.setAttribute("srcdoc", html), "text" in view ? view.text : "");
  const board = page.frameLocator("iframe");
  await board.getByText(`of ${count}`).waitFor();
  return { page, board, host, boxes: board.getByRole("checkbox") };
}

test("a tick shows that it waits, and a failure stands beside its own item until that is saved", async (t) => {
  const { board, host, boxes } = await openBoard(t, 20);
  const [box, note] = [boxes.last(), board.locator("label").last().locator("output")];
  const decision = Promise.withResolvers();
  host.permits = () => decision.promise;
  await box.click();
  await box.click();
  assert.equal(await note.innerText(), "Saving…");
  assert.deepEqual(await box.evaluate((box) => [box.matches(":indeterminate"), box.ownerDocument.defaultView?.getComputedStyle(box.nextElementSibling ?? box).textDecorationLine]), [true, "none"]);

  decision.resolve(false);
  await note.getByText("That change was not saved.").waitFor();
  assert.ok(!(await box.isChecked()));
  host.permits = async () => true;
  await box.click();
  await note.waitFor({ state: "hidden" });
  assert.ok(await box.isChecked());
  assert.equal(await board.getByText("not saved").count(), 0);
});

test("every item can be seen, although a tick has moved the others to earlier pages", async (t) => {
  const { board, boxes } = await openBoard(t, 130, { completed: false });
  const more = board.getByRole("button", { name: "Show more" });
  await more.click();
  await board.getByText("Showing 100 of 130").waitFor();
  await boxes.first().click();
  await board.getByText("Saving…").waitFor({ state: "hidden" });
  await more.click();
  await more.waitFor({ state: "hidden" });
  assert.equal(new Set(await board.locator("label span").allTextContents()).size, 130);
});

test("it follows the host's theme", async (t) => {
  const { page, board } = await openBoard(t, 1);
  const ink = () => board.locator("body").evaluate((body) => body.ownerDocument.defaultView?.getComputedStyle(body).color);
  assert.equal(await ink(), "rgb(255, 255, 255)");
  await page.evaluate('tell({ method: "ui/notifications/host-context-changed", params: { theme: "light" } })');
  await board.locator('html[style*="light"]').waitFor();
  assert.equal(await ink(), "rgb(0, 0, 0)");
});
