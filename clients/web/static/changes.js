// Making a change, and confirming it: at once that it is saved, and later that the daemon has learnt it.

import { SLOW_MS, ask } from "./server.js";
import { byId, ignoreTaps } from "./widgets.js";

let waiting = [];
let shown, timer, offered;
let isNextTabStop = false;
let cameFrom; // where the focus was before it went to the message

export const requestRefresh = () => dispatchEvent(new Event("stale"));

export function whenLearnt(change) {
  requestRefresh();
  return new Promise((resolve) => waiting.push({ change, resolve }));
}

export function showLearnt({ change, outcome }) {
  for (const one of waiting) if (one.change <= change) one.resolve(outcome);
  waiting = waiting.filter((one) => one.change > change);
}

// `action` is [label, function]. A tap anywhere else on the message closes it.
export function toast(text, action) {
  byId("toast-text").textContent = text;
  Object.assign(byId("toast-action"), { hidden: !action, textContent: action?.[0] ?? "" });
  if (action !== offered) isNextTabStop = Boolean(action);
  offered = action;
  byId("toast").classList.add("shown");
  shown = {};
  closeLater();
  return shown;
}

function closeLater() {
  clearTimeout(timer);
  const close = () => (byId("toast").contains(document.activeElement) ? closeLater() : closeToast());
  timer = setTimeout(close, 8000 + 60 * byId("toast-text").textContent.length);
}

export function closeToast() {
  if (byId("toast").contains(document.activeElement)) cameFrom?.focus({ preventScroll: true });
  byId("toast").classList.remove("shown");
  byId("toast-text").textContent = "";
  shown = offered = cameFrom = undefined;
  isNextTabStop = false;
}

// `undo` is given the reply.
export function confirm(reply, undo) {
  const action = undo && ["Undo", () => undo(reply)];
  if (!reply.change) return toast(reply.text, action);
  const own = toast(`${reply.text} Learning…`, action);
  clearTimeout(timer); // it waits for the outcome, which may hold a warning
  whenLearnt(reply.change).then((outcome) => shown === own && toast(`${reply.text} ${outcome}`, action));
}

// Returns the reply, or nothing if it failed.
export async function change(method, path, body, undo, timeoutMs = method === "PUT" ? 30_000 : SLOW_MS) {
  try {
    const reply = await ask(method, path, body, timeoutMs);
    if (reply.text) confirm(reply, undo);
    return reply;
  } catch (error) {
    toast(error.message);
  } finally {
    requestRefresh();
  }
}

export const undoRemoval = ({ removal }) => change("POST", `removals/${removal}/undo`);

byId("toast").onclick = ({ target }) => {
  const run = target === byId("toast-action") ? offered[1] : null;
  closeToast();
  ignoreTaps(byId("board")); // which the message covered
  run?.();
};

// The message's action is the next Tab stop after what caused it, and Tab then goes on from there.
addEventListener("keydown", (event) => {
  if (event.key !== "Tab") return;
  if (isNextTabStop && !event.shiftKey) {
    event.preventDefault();
    cameFrom = document.activeElement;
    byId("toast-action").focus();
  } else if (cameFrom && event.target === byId(event.shiftKey ? "toast-action" : "toast-close")) {
    if (event.shiftKey) event.preventDefault();
    cameFrom.focus();
  }
  isNextTabStop = false;
});
