import numpy as np
import pandas as pd


def load_series(path):
    """One (rain, level) pair of arrays for each station."""
    readings = pd.read_csv(path).sort_values(["station", "day"])
    return [
        (group[["rain"]].to_numpy() / 10, group[["level"]].to_numpy())
        for _, group in readings.groupby("station")
    ]


def pad(arrays, value):
    longest = max(len(a) for a in arrays)
    padded = np.full((len(arrays), longest, 1), value, dtype=np.float32)
    for row, a in zip(padded, arrays, strict=True):
        row[: len(a)] = a
    return padded
