import argparse

import numpy as np
import tensorflow as tf

from . import Options
from .embedder import Embedder


def thumbnails(count, size):
    """Random pictures, of which every fifth repeats the one before."""
    rng = np.random.default_rng(4)
    for i in range(count):
        if i % 5 != 4:
            picture = rng.random((size, size, 3), dtype=np.float32)
        yield picture


def scan(pictures, options):
    embed = Embedder(options)
    seen = []
    for index, picture in enumerate(pictures):
        vector = embed(picture[np.newaxis]).numpy()[0]
        if any(vector @ other > options.threshold for other in seen):
            yield index
        else:
            seen.append(vector)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="List pictures that were seen before.")
    parser.add_argument("--count", type=int, default=1000)
    args = parser.parse_args()
    tf.keras.utils.set_random_seed(0)
    options = Options()
    print("duplicates:", list(scan(thumbnails(args.count, options.size), options)))
