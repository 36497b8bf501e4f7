import itertools
import json
import sys
from types import SimpleNamespace

import tensorflow as tf
from vad import audio, network


def segments(flags, seconds_per_frame):
    start = 0
    for active, run in itertools.groupby(flags):
        length = len(list(run))
        if active:
            yield start * seconds_per_frame, (start + length) * seconds_per_frame
        start += length


def main(seconds):
    with open("settings.json") as f:
        cfg = SimpleNamespace(**json.load(f))
    tf.keras.utils.set_random_seed(cfg.seed)
    wave = audio.beeps(seconds, cfg.sample_rate, cfg.seed)
    frames = audio.log_spectrogram(wave, cfg.frame, cfg.hop)
    model = network.frame_classifier(frames.shape[-1], cfg.hidden)
    speech = model.predict(frames[None], verbose=0)[0, :, 0]
    found = list(segments(speech > cfg.threshold, cfg.hop / cfg.sample_rate))
    print(f"{len(frames)} frames, {len(found)} segments")


if __name__ == "__main__":
    main(float(sys.argv[1]))
