// Export and import, and what was removed.

import { change, toast, undoRemoval } from "./changes.js";
import { download, upload } from "./server.js";
import { byId, element, percent, setText, syncRows, whileBusy } from "./widgets.js";

let uploadLimits;

export function showArchive(overview) {
  uploadLimits = overview.upload;
  byId("removed").hidden = !overview.removals.length;
  const create = ({ number }) => {
    const onclick = () => whileBusy(byId("removals"), () => undoRemoval({ removal: number }));
    return element("li", {}, element("span"), element("button", { onclick }, "Bring back"));
  };
  const update = (row, { description }) => setText(row.firstChild, description);
  syncRows(byId("removals"), overview.removals, (removal) => removal.number, create, update);
}

byId("purge").onclick = () => window.confirm("Delete all that was removed, for good?") && change("DELETE", "removals");

byId("export").onclick = async () => {
  toast("Exporting…");
  try {
    const href = URL.createObjectURL(await download("archive"));
    element("a", { href, download: "earmark-sounds.zip" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    toast("Exported. Import earmark-sounds.zip on the other Pi’s page.");
  } catch (error) {
    toast(error.message);
  }
};

byId("import").onclick = () => byId("archive").click();

byId("archive").onchange = async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  try {
    const id = await upload(file, uploadLimits, (done) => toast(`Importing ${file.name}: ${percent(done)}`));
    await change("POST", "archive", { upload: id });
  } catch (error) {
    toast(`${file.name}: ${error.message}`);
  }
};
