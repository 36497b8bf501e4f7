import pandas as pd

NUMERIC = ["years_employed", "late_payments"]


def load(path):
    frame = pd.read_csv(path, index_col="id")
    frame["debt"] = frame["debt"].fillna(frame["debt"].median())
    frame["debt_ratio"] = frame["debt"] / frame["income"]
    return frame


def to_inputs(frame):
    return {
        "debt_ratio": frame[["debt_ratio"]].to_numpy("float32"),
        "history": frame[NUMERIC].to_numpy("float32"),
    }
