// Asking what a sound was, and whether to save a correction that may silence the real sound too.

import { closeOnBack } from "./dialog.js";
import { byId, setOptions, setText } from "./widgets.js";

const dialog = byId("naming");

export function offerNames(classes) {
  const names = classes.filter(({ kind }) => kind === "event").map(({ name }) => [name, name]);
  setOptions(byId("naming-names"), names);
}

// Gives the name; "" if the user wants no name in spite of the `conflict`; undefined if they cancel.
export function askName({ conflict = "", name = "" } = {}) {
  setText(byId("naming-conflict"), conflict);
  byId("naming-anyway").hidden = !conflict;
  byId("naming-name").value = name;
  dialog.returnValue = "";
  dialog.showModal();
  const choices = () => ({ named: byId("naming-name").value.trim() || undefined, anyway: "" });
  return new Promise((resolve) => (dialog.onclose = () => resolve(choices()[dialog.returnValue])));
}

// `save(name, isSure)` gives the server's reply. Gives that too, or nothing if nothing was saved.
export async function saveCorrection(save, name = "") {
  const reply = await save(name, false);
  if (!reply?.conflict) return reply;
  const chosen = await askName({ conflict: reply.conflict, name });
  return chosen === undefined ? undefined : save(chosen, true);
}

closeOnBack(dialog);
byId("naming-cancel").onclick = () => dialog.close();
