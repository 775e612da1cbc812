// What the page shows. What users write reaches it only through `textContent` and `ariaLabel`.

/** @typedef {{ id: number, user: string, text: string }} Message */

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [parent]
 * @returns {T}
 */
export function find(selector, type, parent = document) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page has no ${selector}.`);
  return element;
}

export const list = find("#messages", HTMLOListElement);
export const draft = find("#text", HTMLInputElement);
export const signInForm = find("#sign-in", HTMLFormElement);
export const composeForm = find("#compose", HTMLFormElement);
const scroller = find("main", HTMLElement);
export const banner = find("#problem", HTMLElement);

/** @type {string | null} */
let me = null;
let draftOwner = "";
let previousEnd = 0;
/** When a message last left the list, so that others slid into its place. */
export let lastRemoval = -Infinity;

/** @param {string} problem An empty one hides the banner. */
export function report(problem) {
  banner.hidden = problem === "";
  banner.textContent = problem;
}

/** @param {string} problem One that is over. Any other stays in the banner. */
export function withdraw(problem) {
  if (banner.textContent === problem) report("");
}

/** @param {string} status */
export function showStatus(status) {
  const element = find("#status", HTMLElement);
  element.textContent = status;
  element.dataset.state = status === "Live" ? "live" : "waiting";
}

/** @param {string | null} name */
export function showUser(name) {
  if (name === me) return;
  me = name;
  // A draft outlasts a session that has ended, but only for its author.
  if (name !== null && name !== draftOwner) draft.value = "";
  draftOwner = name ?? draftOwner;
  find("#name", HTMLElement).textContent = name;
  find("#account", HTMLElement).hidden = composeForm.hidden = name === null;
  signInForm.hidden = name !== null;
  list.classList.remove("can-delete");
  for (const item of list.querySelectorAll("li")) item.classList.toggle("mine", item.dataset.user === me);
  if (name !== null) draft.focus();
}

export function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

/** Call this when the end has moved. It takes along a reader who was there, and leaves one who has scrolled up. */
function follow() {
  const end = scroller.scrollHeight - scroller.clientHeight;
  if (scroller.scrollTop > Math.min(previousEnd, end) - 40) scrollToEnd();
  previousEnd = end;
}
// The banner and a phone's keyboard move the end too.
new ResizeObserver(follow).observe(scroller);

/** @param {Message} message */
function newItem({ id, user, text }) {
  const item = find("li", HTMLLIElement, document.importNode(find("#message", HTMLTemplateElement).content, true));
  item.dataset.id = String(id);
  item.dataset.user = user;
  item.classList.toggle("mine", user === me);
  item.style.setProperty("--hue", String([...user].reduce((sum, letter) => sum + letter.charCodeAt(0) * 47, 0) % 360));
  find(".avatar", HTMLElement, item).textContent = user.charAt(0).toUpperCase();
  find(".user", HTMLElement, item).textContent = user;
  find(".text", HTMLElement, item).textContent = text;
  find(".delete", HTMLElement, item).ariaLabel = `Delete ${user}'s message: ${[...text].slice(0, 60).join("")}`;
  return item;
}

/** @param {number} id */
export const itemOf = (id) => list.querySelector(`[data-id="${Number(id)}"]`);

/** @param {string} text */
export const myIdsOf = (text) =>
  [...list.querySelectorAll("li")].filter((item) => item.dataset.user === me && item.querySelector(".text")?.textContent === text).map((item) => item.dataset.id);

/** @param {Message} message */
export function addMessage(message) {
  if (!itemOf(message.id)) list.append(newItem(message));
  follow();
}

/** @param {Message[]} messages */
export function replaceMessages(messages) {
  if (list.contains(document.activeElement)) scroller.focus();
  list.replaceChildren(...messages.map(newItem));
  follow();
}

/** @param {number} id */
export function removeMessage(id) {
  const item = itemOf(id);
  if (item?.contains(document.activeElement)) {
    // The neighbour takes the focus, and not its button, so that a held key deletes no more.
    const neighbour = item.nextElementSibling ?? item.previousElementSibling;
    (neighbour instanceof HTMLElement ? neighbour : draft).focus({ preventScroll: true });
  }
  item?.remove();
  lastRemoval = performance.now();
  follow();
}
