// A modal dialog has an entry in the browser's history, so that Back closes it and does not leave the site.

export function closeOnBack(dialog) {
  let isLeaving = false; // `history.back()` takes effect later, and by then the dialog may be open again
  const sync = () => {
    if (isLeaving || dialog.open === (history.state === dialog.id)) return;
    isLeaving = !dialog.open;
    if (dialog.open) history.pushState(dialog.id, "");
    else history.back();
  };
  new MutationObserver(sync).observe(dialog, { attributeFilter: ["open"] });
  addEventListener("popstate", () => {
    if (!isLeaving) dialog.close();
    isLeaving = false;
    sync();
  });
}
