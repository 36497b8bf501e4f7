import numpy as np

TRUE_RATES = np.array([0.9, 0.8, 0.05, 0.7, 0.9])  # the free trial ends in the third month


def simulate(count, size=200, seed=5):
    rng = np.random.RandomState(seed)
    for _ in range(count):
        stayed = rng.uniform(size=(size, len(TRUE_RATES))) < TRUE_RATES
        yield np.logical_and.accumulate(stayed, axis=1).mean(axis=0).astype("float32")
