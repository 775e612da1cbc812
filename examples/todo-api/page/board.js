// A view of MCP Apps. It runs in a sandboxed frame, and speaks JSON-RPC to the client through `postMessage`.

/** @typedef {{ id: number, title: string, completed: boolean }} Item */

const PAGE_SIZE = 100;
const [list, status, more] = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("main, p, button")]);
/** @type {Set<number>} */
const shown = new Set();
/** The arguments of the call that opened the view. */
let filter = {};
/** @type {Map<number, (response: any) => void>} */
const waiting = new Map();
let lastId = 0;

/** @param {object} message */
const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

/**
 * @param {string} method
 * @param {object} params
 * @returns {Promise<any>} The whole response.
 */
function request(method, params) {
  send({ id: ++lastId, method, params });
  return new Promise((resolve) => waiting.set(lastId, resolve));
}

/**
 * @param {string} name
 * @param {object} args
 * @returns {Promise<any>} The tool's answer, or nothing if it failed.
 */
async function callTool(name, args) {
  const { result } = await request("tools/call", { name, arguments: args });
  return result && !result.isError ? (result.structuredContent ?? {}) : undefined;
}

/** @param {Item} item */
function row({ id, title, completed }) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: completed, ariaLabel: title });
  const note = document.createElement("output");
  let isSaving = false;
  // A disabled box would lose the keyboard's focus.
  box.addEventListener("click", (event) => isSaving && event.preventDefault());
  box.addEventListener("change", async () => {
    isSaving = box.indeterminate = true;
    note.value = "Saving…";
    const saved = await callTool("todos_update", { id, completed: box.checked });
    isSaving = box.indeterminate = false;
    if (!saved) box.checked = !box.checked;
    note.value = saved ? "" : "That change was not saved.";
  });
  const label = document.createElement("label");
  label.append(box, Object.assign(document.createElement("span"), { textContent: title }), note);
  shown.add(id);
  return label;
}

/**
 * Adds the items that are not shown yet.
 * @param {{ items: Item[], total: number } | undefined} page
 */
function show(page) {
  list.append(...(page?.items.filter(({ id }) => !shown.has(id)).map(row) ?? []));
  status.textContent = page ? `Showing ${shown.size} of ${Math.max(page.total, shown.size)}` : "The list could not be read.";
  more.hidden = page !== undefined && page.items.length === page.total;
}

// It starts at the first page each time, because a tick or a new item can move the others to another page.
more.addEventListener("click", async () => {
  const last = Math.floor(shown.size / PAGE_SIZE) + 1;
  for (let number = 1; number <= last; number++) {
    const page = await callTool("todos_list", { ...filter, page: number, page_size: PAGE_SIZE });
    show(page);
    more.hidden = number * PAGE_SIZE >= page?.total;
    if (!page || more.hidden) return;
  }
});

/** @param {{ theme?: string }} [context] */
function followHost(context) {
  if (context?.theme) document.documentElement.style.colorScheme = context.theme;
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  if (data.method === "ui/notifications/tool-input") filter = data.params.arguments;
  else if (data.method === "ui/notifications/host-context-changed") followHost(data.params);
  else if (data.method === "ui/notifications/tool-result") {
    shown.clear();
    list.replaceChildren();
    show(data.params.structuredContent);
  }
  // The client's requests, such as a ping or the notice of a teardown, need only an empty answer.
  else if (data.method && "id" in data) send({ id: data.id, result: {} });
  else if (!data.method) {
    waiting.get(data.id)?.(data);
    waiting.delete(data.id);
  }
});

const appInfo = { name: "todo-board", version: "1.0.0" };
request("ui/initialize", { appInfo, appCapabilities: {}, protocolVersion: "2026-01-26" }).then(({ result }) => {
  followHost(result?.hostContext);
  send({ method: "ui/notifications/initialized" });
  const tellHeight = () => send({ method: "ui/notifications/size-changed", params: { height: document.body.scrollHeight } });
  new ResizeObserver(tellHeight).observe(document.body);
});
