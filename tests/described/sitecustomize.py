"""On PYTHONPATH, this gives each of tfrepro's own processes the machine that a test described."""

import json
import os

import described_cards

described_cards.install(setattr, **json.loads(os.environ["DESCRIBED_MACHINE"]))
