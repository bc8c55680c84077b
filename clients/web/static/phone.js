// Notifications: the phone's ntfy topic with a switch for each class, and a list of the config's other actions.

import { change, toast } from "./changes.js";
import { byId, duration, element, setSwitch, setText, syncRows, watchSwitch, whileBusy } from "./widgets.js";

const DEAF = "(deaf)";

export function showPhone({ phone, classes }) {
  byId("phone").hidden = !phone;
  if (!phone) return;
  const { server, is_public, topic, url, app_url, on, cooldown_s, others } = phone;
  byId("phone-off").hidden = Boolean(topic);
  byId("phone-on").hidden = !topic;
  byId("phone-public").hidden = !is_public;
  for (const one of document.querySelectorAll(".phone-server")) setText(one, server);
  setText(byId("phone-topic"), topic ?? "");
  setText(byId("phone-cooldown"), duration(cooldown_s));
  byId("phone-app").href = app_url ?? "";
  byId("phone-web").href = url ?? "";
  const names = [...classes.filter(({ kind }) => kind !== "background").map(({ name }) => name), DEAF];
  syncRows(byId("phone-switches"), names, String, createSwitch, (row, name) => setSwitch(row.querySelector("input"), on.includes(name)));
  const lines = others.map(({ when, services }) => `${when.join(", ")}: ${services.join(", ")}`);
  byId("other-actions").hidden = !lines.length;
  syncRows(byId("actions"), [...new Set(lines)], String, (line) => element("li", {}, line));
}

function createSwitch(name) {
  const box = element("input", { type: "checkbox", role: "switch" });
  watchSwitch(box, (is_on) => change("PUT", `phone/switches/${encodeURIComponent(name)}`, { is_on }));
  const text = element("span", {}, name === DEAF ? "When earmark cannot hear" : name);
  return element("li", {}, element("label", { className: "switch" }, text, box));
}

function sendTest() {
  toast("Sending a test…");
  return change("POST", "phone/test");
}

// The server keeps the test for some hours, so a phone that subscribes afterwards still gets it.
async function setUp() {
  if (!(await change("PUT", "phone"))) return;
  byId("subscribing").open = true;
  byId("phone-title").focus();
  await sendTest();
}

function stop() {
  if (window.confirm("Stop all notifications? To get them again, each phone must subscribe to a new topic.")) {
    return change("DELETE", "phone");
  }
}

for (const [id, work] of Object.entries({ "phone-set-up": setUp, "phone-test": sendTest, "phone-stop": stop })) {
  byId(id).onclick = () => whileBusy(byId("phone"), work);
}
