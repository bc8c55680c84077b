"""Environments that change one thing in the real daemon's processes."""

import os

_SITE = """
import os, sys, time
if sys.orig_argv[-1].endswith(".portaudio"):
    import sounddevice
    def refusing(call):
        def checked(**settings):
            if {only_rate} not in (None, settings["samplerate"]):
                raise sounddevice.PortAudioError("Invalid sample rate", -9997)
            if os.path.exists({folder!r} + "/busy"):
                with open({folder!r} + "/busy", "a") as file:
                    print(os.getpid(), file=file)
                raise sounddevice.PortAudioError("Device unavailable", -9985)
            if {buffer} and "latency" in settings:
                settings.update(blocksize={buffer} // 4, latency=0.75 * {buffer} / settings["samplerate"])
            return call(**settings)
        return checked
    sounddevice.RawInputStream = refusing(sounddevice.RawInputStream)
    sounddevice.check_input_settings = refusing(sounddevice.check_input_settings)
"""


def site(folder, code):
    """The environment in which every Python process runs `code` first."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


def patient_pipe(folder):
    """Standard input may pause for as long as a loaded machine needs, without that being an outage."""
    return site(folder, "from earmark.daemon.sources import source; source.Source.stall_s = 600")


def quirky_card(folder, only_rate=None, buffer=None):
    """Real PortAudio, made to refuse as a card does: a sound server's devices accept anything and are never busy.

    The card is busy while folder/busy exists, and each process that tries it adds its number to that file.
    `buffer` is the most frames that ALSA holds for it.
    """
    return site(folder, _SITE.format(folder=str(folder), only_rate=only_rate, buffer=buffer))
