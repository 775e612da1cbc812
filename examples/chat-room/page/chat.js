// The browser's side of ChatHub: signing in, staying connected, and calling its methods.
import * as view from "./view.js";

/** @type {typeof import("@microsoft/signalr")} */
const signalR = Reflect.get(globalThis, "signalR");
const LONGEST_MESSAGE = 2000;
const RETRY_MS = 2000;
const PATIENCE_MS = 5000;
const SECOND_TAP_MS = 800;
const UNREACHABLE = "The server cannot be reached. Try again when the room is live.";
const SLOW = "The server has not answered yet. Still waiting.";

/** @type {import("@microsoft/signalr").HubConnection} */
let connection;
let isReconnecting = false;
/** @type {{ text: string, earlier: unknown[] } | undefined} The last message that was sent, until the server is seen to have it. */
let unconfirmed;

/** Replaces the connection, since a connection's user never changes, and keeps it open. */
async function connect() {
  const token = sessionStorage.getItem("token") ?? "";
  const previous = connection;
  const current = new signalR.HubConnectionBuilder()
    .withUrl("/hubs/chat", { accessTokenFactory: () => token, timeout: PATIENCE_MS })
    .configureLogging(signalR.LogLevel.Warning)
    .build();
  connection = current;
  previous?.stop();

  current.on("message", view.addMessage);
  current.on("deleted", view.removeMessage);
  current.on("whoami", (/** @type {{ name: string | null }} */ who) => view.showUser(who.name));
  current.onclose(() => connection === current && reconnectSoon());
  try {
    await current.start();
    await current.invoke("WhoAmI");
    view.list.classList.toggle("can-delete", await current.invoke("CanDelete"));
    view.replaceMessages(await current.invoke("GetRecentMessages"));
    // The connection may have dropped after the server got a message, and before it said so.
    if (unconfirmed && view.myIdsOf(unconfirmed.text).some((id) => !unconfirmed?.earlier.includes(id))) confirmSent();
    isReconnecting = false;
    view.showStatus("Live");
    view.withdraw(UNREACHABLE);
  } catch (error) {
    if (connection !== current) return;
    if (token && isUnauthorized(error)) endSession();
    else reconnectSoon();
  }
}

function reconnectSoon() {
  const lost = connection;
  isReconnecting = true;
  view.showStatus("Reconnecting");
  setTimeout(() => connection === lost && connect(), RETRY_MS);
}

/** @param {unknown} error */
const isUnauthorized = (error) => /\b401\b/.test(String(error));

function endSession(reason = "Your session has ended. Sign in again.") {
  sessionStorage.removeItem("token");
  view.showUser(null);
  view.report(reason);
  // The user may be in the middle of a sentence, whose rest must not go into a field.
  view.banner.focus();
  view.showStatus("Connecting");
  connect();
}

/**
 * Calls a hub method, and tells whether it succeeded. If it did not, the banner says why.
 * @param {string} method
 * @param {unknown} argument
 */
async function call(method, argument) {
  const used = connection;
  const impatience = setTimeout(view.report, PATIENCE_MS, SLOW);
  view.report("");
  try {
    await used.invoke(method, argument);
    return true;
  } catch (error) {
    if (connection !== used) return false;
    // Only an error that arrives over an open connection is in the hub's own words.
    if (used.state !== signalR.HubConnectionState.Connected) view.report(UNREACHABLE);
    else if (isUnauthorized(error)) endSession();
    else view.report(/** @type {Error} */ (error).message);
    return false;
  } finally {
    clearTimeout(impatience);
    view.withdraw(SLOW);
  }
}

/** @param {SubmitEvent} event */
async function signIn(event) {
  event.preventDefault();
  view.report("");
  try {
    const response = await fetch("/api/auth/token", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({
        username: view.find("#username", HTMLInputElement).value.trim(),
        password: view.find("#password", HTMLInputElement).value,
      }),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (response.status === 401) return view.report("That user name and password do not match.");
    if (!response.ok) return view.report(`Signing in failed with status ${response.status}.`);
    sessionStorage.setItem("token", (await response.json()).token);
    view.signInForm.reset();
    connect();
  } catch {
    view.report(UNREACHABLE);
    reconnectSoon();
  }
}

function signOut() {
  view.draft.value = "";
  endSession("");
  view.find("#username", HTMLInputElement).focus();
}

/** @param {SubmitEvent} event */
async function send(event) {
  event.preventDefault();
  const { draft } = view;
  const text = draft.value;
  draft.focus();
  // The hub checks this too, but it closes the connection on a message of over 32 KiB.
  const length = [...text].length;
  if (length > LONGEST_MESSAGE) {
    const [most, given] = [LONGEST_MESSAGE, length].map((count) => count.toLocaleString("en"));
    return view.report(`A message has at most ${most} characters. This one has ${given}.`);
  }
  if (isReconnecting) return view.report(UNREACHABLE);
  unconfirmed = { text, earlier: view.myIdsOf(text) };
  // The text stays in the box until the server has it, and more may be typed meanwhile.
  const button = view.find("#send", HTMLButtonElement);
  button.disabled = true;
  if (await call("SendMessage", text)) confirmSent();
  button.disabled = false;
}

function confirmSent() {
  const { draft } = view;
  if (unconfirmed && draft.value.startsWith(unconfirmed.text)) draft.value = draft.value.slice(unconfirmed.text.length);
  unconfirmed = undefined;
  view.scrollToEnd();
}

/** @param {MouseEvent} event */
async function deleteMessage({ target, detail: clicks }) {
  const item = target instanceof Element && target.closest(".delete")?.closest("li");
  // A second click or tap lands on the message that has slid under the pointer. A key press counts no click.
  if (!item || clicks > 1 || (clicks === 1 && performance.now() - view.lastRemoval < SECOND_TAP_MS)) return;
  const id = Number(item.dataset.id);
  // A message that the server no longer kept is an error there, but leaves the page all the same.
  if (!(await call("DeleteMessage", id)) && !view.itemOf(id)) view.report("");
}

view.find("#endpoint", HTMLElement).textContent = `${location.origin}/mcp`;
if (signalR) {
  view.signInForm.addEventListener("submit", signIn);
  view.composeForm.addEventListener("submit", send);
  view.list.addEventListener("click", deleteMessage);
  view.find("#sign-out", HTMLButtonElement).addEventListener("click", signOut);
  connect();
} else {
  view.showStatus("Not connected");
  view.signInForm.hidden = true;
  view.report(await (await fetch("/signalr.js")).text());
}
