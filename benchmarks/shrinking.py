"""Shrinks corpus cases that are buried in an experiment's usual clutter.

python benchmarks/shrinking.py [CASE...]
"""

import sys
import tempfile
from pathlib import Path

from tfrepro import Options
from tfrepro.corpus import find_case
from tfrepro.minimize import minimize

CASES = {
    "tf7417": ("a crash", {"tf": "1.0.1"}),
    "tf48418": ("a hang", {"tf": "2.5.0", "good": "2.6.0", "options": Options(timeout=10)}),
    "tf6391": ("a lost gradient in a Session", {"tf": "1.13.1", "good": "1.14.0"}),
    "tf27692": ("a slowdown", {"tf": "2.3.0", "good": "2.4.0", "on": "time"}),
    "tf22530": ("a wrong value", {"tf": "2.11.0", "good": "2.12.0"}),
}

CLUTTER = """
import json
import logging
import numpy as np

log = logging.getLogger("experiment")
SETTINGS = {"samples": 64, "features": 5, "epochs": 4, "rate": 0.1}

class Meter:
    def __init__(self):
        self.values = []
    def add(self, value):
        self.values.append(float(value))
    def mean(self):
        return sum(self.values) / len(self.values)

def load_table(settings):
    generator = np.random.RandomState(3)
    table = generator.rand(settings["samples"], settings["features"])
    return table - table.mean(axis=0), table.sum(axis=1)

def fit_baseline(table, targets, meter):
    coefficients = np.zeros(table.shape[1])
    for epoch in range(SETTINGS["epochs"]):
        errors = table.dot(coefficients) - targets
        coefficients -= SETTINGS["rate"] * table.T.dot(errors) / len(table)
        meter.add(np.square(errors).mean())
        log.info("epoch %d: %.3f", epoch, meter.mean())
    return coefficients

def describe(coefficients):
    with tf.Graph().as_default():
        shape = tf.nn.softmax(tf.constant([coefficients.tolist()])).get_shape()
    return json.dumps({"shape": shape.as_list(), "settings": SETTINGS})

meter = Meter()
table, targets = load_table(SETTINGS)
print(describe(fit_baseline(table, targets, meter)))
"""


def main(names: list[str]) -> None:
    for name in names or CASES:
        kind, arguments = CASES[name]
        guard = 'if __name__ == "__main__":'
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "padded.py")
            script.write_text(find_case(name).repro.read_text().replace(guard, CLUTTER + guard))
            found = minimize(script, output=Path(folder, "minimal.py"), **arguments)
            print(f"# {name}, {kind}: {found.lines_before} lines to {found.lines}", end=" ")
            print(f"in {found.seconds:.0f} s and {found.tries} tries\n# {found.symptom}")
            print(found.output.read_text(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
