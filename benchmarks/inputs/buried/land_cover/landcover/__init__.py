import json
from pathlib import Path

with open(Path(__file__).parent.parent / "config.json") as f:
    CONFIG = json.load(f)

NUM_CLASSES = len(CONFIG["classes"])
