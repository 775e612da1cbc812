// The browser's side of ChatHub. What users write reaches the page only through `textContent`.

/** @typedef {{ id: number, user: string, text: string }} Message */
/** @typedef {import("@microsoft/signalr").HubConnection} HubConnection */

/** @type {typeof import("@microsoft/signalr") | undefined} */
const signalR = Reflect.get(globalThis, "signalR");
const RETRY_MS = 2000;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [parent]
 * @returns {T}
 */
function find(selector, type, parent = document) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page has no ${selector}.`);
  return element;
}

const list = find("#messages", HTMLOListElement);
const scroller = find("main", HTMLElement);
const text = find("#text", HTMLInputElement);
const signInForm = find("#sign-in", HTMLFormElement);
const composeForm = find("#compose", HTMLFormElement);

/** @type {HubConnection | undefined} */
let connection;
/** @type {string | null} */
let me = null;
let canDelete = false;

/** @param {unknown} [problem] Nothing clears the last one. */
function report(problem) {
  const element = find("#problem", HTMLElement);
  element.hidden = problem === undefined;
  element.textContent = problem instanceof Error ? problem.message : String(problem ?? "");
}

/** @param {string} status */
function showStatus(status) {
  const element = find("#status", HTMLElement);
  element.textContent = status;
  element.dataset.state = status === "Live" ? "live" : "waiting";
}

/** @param {string | null} name */
function showUser(name) {
  me = name;
  find("#name", HTMLElement).textContent = name;
  find("#account", HTMLElement).hidden = composeForm.hidden = name === null;
  signInForm.hidden = name !== null;
  if (name !== null) text.focus();
}

/** @param {number} id */
const itemOf = (id) => list.querySelector(`[data-id="${Number(id)}"]`);

/** @param {Message} message */
function showMessage({ id, user, text }) {
  if (itemOf(id)) return;
  const item = find("li", HTMLLIElement, document.importNode(find("#message", HTMLTemplateElement).content, true));
  item.dataset.id = String(id);
  item.classList.toggle("mine", user === me);
  item.style.setProperty("--hue", String([...user].reduce((sum, letter) => sum + letter.charCodeAt(0) * 47, 0) % 360));
  find(".avatar", HTMLElement, item).textContent = user.charAt(0).toUpperCase();
  find(".user", HTMLElement, item).textContent = user;
  find(".text", HTMLElement, item).textContent = text;
  const remove = find(".delete", HTMLButtonElement, item);
  remove.hidden = !canDelete;
  remove.addEventListener("click", () => connection?.invoke("DeleteMessage", id).catch(report));

  // Someone who has scrolled up to read is left there.
  const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  list.append(item);
  if (isAtEnd || user === me) scroller.scrollTop = scroller.scrollHeight;
}

/**
 * Replaces the connection, since a connection's user never changes, and keeps it open.
 * @param {typeof import("@microsoft/signalr")} client
 */
async function connect(client) {
  const token = sessionStorage.getItem("token");
  const previous = connection;
  const current = new client.HubConnectionBuilder()
    .withUrl("/hubs/chat", token ? { accessTokenFactory: () => token } : {})
    .configureLogging(client.LogLevel.Warning)
    .build();
  connection = current;
  await previous?.stop();

  const retry = () => {
    if (connection !== current) return;
    showStatus("Reconnecting");
    setTimeout(() => connection === current && connect(client), RETRY_MS);
  };
  current.on("message", showMessage);
  current.on("deleted", (/** @type {number} */ id) => itemOf(id)?.remove());
  current.on("whoami", (/** @type {{ name: string | null }} */ who) => showUser(who.name));
  current.onclose(retry);
  try {
    await current.start();
    await current.invoke("WhoAmI");
    canDelete = await current.invoke("CanDelete");
    /** @type {Message[]} */
    const recent = await current.invoke("GetRecentMessages");
    list.replaceChildren();
    recent.forEach(showMessage);
    showStatus("Live");
  } catch (error) {
    if (token && /\b401\b/.test(String(error))) {
      sessionStorage.removeItem("token");
      report("Your session has ended. Sign in again.");
    }
    retry();
  }
}

/** @param {typeof import("@microsoft/signalr")} client */
async function signIn(client) {
  const response = await fetch("/api/auth/token", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({
      username: find("#username", HTMLInputElement).value.trim(),
      password: find("#password", HTMLInputElement).value,
    }),
  });
  if (response.status === 401) throw new Error("That user name and password do not match.");
  if (!response.ok) throw new Error(`Signing in failed with status ${response.status}.`);
  sessionStorage.setItem("token", (await response.json()).token);
  signInForm.reset();
  await connect(client);
}

async function send() {
  const written = text.value;
  text.value = "";
  try {
    await connection?.invoke("SendMessage", written);
  } catch (error) {
    text.value = written + text.value;
    throw error;
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {() => Promise<void>} action
 */
function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    report();
    action().catch(report);
  });
}

find("#endpoint", HTMLElement).textContent = `${location.origin}/mcp`;
if (signalR) {
  onSubmit(signInForm, () => signIn(signalR));
  onSubmit(composeForm, send);
  find("#sign-out", HTMLButtonElement).addEventListener("click", () => {
    sessionStorage.removeItem("token");
    connect(signalR);
  });
  connect(signalR);
} else {
  showStatus("Not connected");
  signInForm.hidden = true;
  report("The SignalR client is not installed. Run “npm install” in examples/chat-room, then reload this page.");
}
