// Pausing and resuming the inputs.

import { change } from "./changes.js";
import { byId, clock, element, setOptions, setText, syncRows, whileBusy } from "./widgets.js";

// `pauses` has one entry with no input while everything is paused until the same time.
export function showPauses({ pauses, inputs, state }) {
  const running = inputs.filter((name) => !pauses.some(({ input }) => input === name));
  setOptions(byId("pause-input"), [["", "all inputs"], ...running.map((name) => [name, name])]);
  byId("pause-input").hidden = inputs.length < 2;
  const hadFocus = byId("pausing").contains(document.activeElement);
  byId("pause").hidden = ["paused", "stopped", "frozen"].includes(state);
  syncRows(byId("pauses"), pauses, ({ input }) => input, createRow, updateRow);
  if (hadFocus && !document.activeElement.closest("#pausing :not([hidden], [hidden] *)")) {
    byId("pausing").querySelector("#pauses button, #pause button").focus({ preventScroll: true });
  }
}

const send = (method, body) => whileBusy(byId("pausing"), () => change(method, "pause", body));

function createRow({ input }) {
  const button = element("button", { className: "primary", onclick: () => send("DELETE", { input }) }, "Resume");
  if (input) button.ariaLabel = `Resume ${input}`;
  return element("li", {}, element("span"), button);
}

function updateRow(row, { input, until }) {
  setText(row.firstChild, `${input ?? "Listening"} is paused until ${until ? clock(until) : "you resume it"}.`);
}

byId("pause").onsubmit = (event) => {
  event.preventDefault();
  send("PUT", { input: byId("pause-input").value || null, duration_s: Number(byId("pause-length").value) || undefined });
};
