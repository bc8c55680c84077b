"""The peer: the least that listens with YAMNet, on one thread at a 0.5 s hop. It has no detector and no publisher.

python benchmarks/yamnet_listener.py yamnet.tflite            # the default microphone, at 48 kHz stereo
python benchmarks/yamnet_listener.py yamnet.tflite FILE.wav   # 16 kHz mono
python benchmarks/yamnet_listener.py                          # capture alone
"""

import sys
import time
import warnings
import wave

import numpy as np
from ai_edge_litert.interpreter import Interpreter

RATE, WINDOW, HOP = 16_000, 15_600, 8_000


class Yamnet:
    def __init__(self, model, keep_tensors=False):
        with warnings.catch_warnings(action="ignore"):  # that keeping them is meant for debugging
            self._model = Interpreter(str(model), num_threads=1, experimental_preserve_all_tensors=keep_tensors)
        self._model.allocate_tensors()
        self._input = self._model.get_input_details()[0]["index"]
        self._window = np.zeros(WINDOW, np.float32)

    def push(self, hop):
        self._window = np.concatenate([self._window, hop])[-WINDOW:]
        self._model.set_tensor(self._input, self._window)
        self._model.invoke()

    def tensor(self, window, index):
        """One of the model's inner tensors for a whole window. It needs `keep_tensors`."""
        self.push(window)
        return self._model.get_tensor(index).ravel()

    def inference_cpu_per_audio_second(self):
        self.push(np.random.default_rng(0).normal(0, 0.1, WINDOW).astype(np.float32))
        began = time.process_time()
        for _ in range(1000):
            self._model.invoke()
        return (time.process_time() - began) / 1000 * RATE / HOP


def hear_microphone(push):
    import sounddevice
    import soxr

    resampler = soxr.ResampleStream(48_000, RATE, 1)
    with sounddevice.InputStream(48_000, blocksize=3 * HOP, channels=2, dtype="float32", latency=1.5) as stream:
        while True:
            block, _ = stream.read(3 * HOP)
            push(resampler.resample_chunk(np.ascontiguousarray(block[:, 0])))


def hear_file(yamnet, path):
    with wave.open(path) as file:
        while data := file.readframes(HOP):
            yamnet.push(np.frombuffer(data, "<i2") * np.float32(2**-15))


if __name__ == "__main__":
    if len(sys.argv) > 2:
        hear_file(Yamnet(sys.argv[1]), sys.argv[2])
    else:
        hear_microphone(Yamnet(sys.argv[1]).push if len(sys.argv) > 1 else lambda hop: None)
