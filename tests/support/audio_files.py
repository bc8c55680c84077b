"""Audio as other programs write it."""

import av
import numpy as np
import soundfile
import soxr

# name, codec, rate, channels
FORMATS = [
    ("48k stereo.WAV", "pcm_s24le", 48_000, 2),
    ("float.wav", "pcm_f32le", 44_100, 1),
    ("phone.m4a", "aac", 44_100, 1),
    ("a.mp3", "libmp3lame", 44_100, 2),
    ("a.flac", "flac", 96_000, 2),
    ("a.opus", "libopus", 48_000, 1),
    ("a.ogg", "vorbis", 44_100, 2),
    ("browser.webm", "libopus", 48_000, 2),
    ("a.aiff", "pcm_s16be", 22_050, 1),
]


def save(path, samples, codec, rate, channels):
    """`samples` are 16 kHz mono."""
    layout = "mono" if channels == 1 else "stereo"
    planes = np.tile(soxr.resample(samples, 16_000, rate), (channels, 1))
    if codec == "libmp3lame":  # PyAV 19.2 cannot flush this encoder
        soundfile.write(path, planes.T, rate, compression_level=0.2)
        return path
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, layout=layout, options={"strict": "experimental"})
        stream.codec_context.bit_rate = 96_000 * channels
        frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return path
