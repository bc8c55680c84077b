// Ready-made sounds, which need no recording.

import { ask } from "./server.js";
import { byId, element, percent, setOptions, whileBusy } from "./widgets.js";

let typedName = "";

// A label becomes a sound of its own, unless the user chooses a taught one. `name` is for the new sound, if it is free.
export function offerLabelTargets(classes, name) {
  const isTaught = classes.some((taught) => taught.name.toLowerCase() === name.toLowerCase());
  typedName = isTaught ? "" : name;
  const sounds = classes.filter(({ kind }) => kind === "event").map(({ name }) => [name, `part of ${name}`]);
  setOptions(byId("label-target"), [["", typedName ? `a new sound named ${typedName}` : "a sound of its own"], ...sounds]);
}

const nameFor = (label) => label.split(/[,(]/)[0].replace(/[^\p{L}\p{N} '_-]/gu, "").trim().toLowerCase();

// `choose` is given the label and the sound's name.
export function setUpLabels(choose, showError) {
  const pick = (label) => whileBusy(byId("label-choice"), () => choose(label, byId("label-target").value || typedName || nameFor(label)));
  const button = ({ label, found }) => {
    const measured = found === null ? "not measured" : `${percent(found)} found in tests`;
    return element("button", { onclick: () => pick(label) }, element("b", {}, label), element("span", {}, measured));
  };
  byId("labels").ontoggle = async () => {
    if (!byId("labels").open) return;
    byId("label-target").value = "";
    try {
      const { is_installed, household, all } = await ask("GET", "labels");
      byId("no-yamnet").hidden = is_installed;
      byId("label-choice").hidden = !is_installed;
      byId("household").replaceChildren(...household.map(button));
      byId("all-labels").replaceChildren(...all.map((label) => new Option(label)));
    } catch (error) {
      showError(error.message);
    }
  };
  byId("other-label").onsubmit = (event) => {
    event.preventDefault();
    pick(byId("label").value);
  };
}
