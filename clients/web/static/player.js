// One player for the whole page. Audio needs the secret, so it is fetched and not linked.

import { download } from "./server.js";

const player = new Audio();
let wanted; // the button whose audio is playing or on its way

export function makePlayButton(button, getPath, label, showError) {
  button.ariaLabel = label;
  button.onclick = async () => {
    const wasWanted = wanted === button;
    stopPlaying();
    if (wasWanted) return;
    wanted = button;
    try {
      const audio = await download(getPath());
      if (wanted !== button) return;
      URL.revokeObjectURL(player.src);
      player.src = URL.createObjectURL(audio);
      button.classList.add("playing");
      await player.play();
    } catch (error) {
      if (wanted !== button) return;
      stopPlaying();
      showError(error.message);
    }
  };
}

export function stopPlaying() {
  player.pause();
  wanted?.classList.remove("playing");
  wanted = undefined;
}

player.onended = stopPlaying;
