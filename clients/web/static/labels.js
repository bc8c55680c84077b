// Ready-made sounds, which need no recording.

import { ask } from "./server.js";
import { byId, element, setOptions, setText, whileBusy } from "./widgets.js";

let typedName = "";

// A label becomes a sound of its own, unless the user chooses a taught one. `name` is for the new sound, if it is free.
export function offerLabelTargets(classes, name) {
  const isTaught = classes.some((taught) => taught.name.toLowerCase() === name.toLowerCase());
  typedName = isTaught ? "" : name;
  const sounds = classes.filter(({ kind }) => kind === "event").map(({ name }) => [name, `part of ${name}`]);
  setOptions(byId("label-target"), [["", typedName ? `a new sound named ${typedName}` : "a sound of its own"], ...sounds]);
}

// `add` is given a route, its body, and the name to record takes for if the label needs them.
export function setUpLabels(add, showError) {
  const pick = (offer) => {
    const name = byId("label-target").value || typedName || offer.name;
    whileBusy(byId("label-choice"), () => add("labels", { name, label: offer.label }, offer.state === "needs takes" ? name : ""));
  };
  const button = (offer) => {
    const note = offer.state === "needs takes" ? `needs takes: ${offer.summary}` : offer.summary;
    return element("button", { onclick: () => pick(offer) }, element("b", {}, offer.label), element("span", {}, note));
  };
  const search = async () => {
    const words = byId("label-search").value;
    try {
      const { is_installed, offers, starter_set } = await ask("GET", `labels?${new URLSearchParams({ words })}`);
      if (words !== byId("label-search").value) return;
      byId("no-yamnet").hidden = is_installed;
      byId("label-choice").hidden = !is_installed;
      setText(byId("starter-names"), starter_set.join(", "));
      setText(byId("label-advice"), offers.some(({ state }) => state === "ready") ? "" : "No tested label is good enough for that. Record your own sound, above.");
      byId("household").replaceChildren(...offers.map(button));
    } catch (error) {
      showError(error.message);
    }
  };
  byId("labels").ontoggle = () => {
    if (!byId("labels").open) return;
    byId("label-target").value = byId("label-search").value = "";
    search();
  };
  byId("label-search").oninput = search;
  byId("starter").onclick = () => whileBusy(byId("label-choice"), () => add("labels/starter", {}, ""));
}
