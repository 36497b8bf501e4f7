from collections import Counter

import tensorflow as tf

from .assign import Assigner
from .inputs import read_depots, read_parcels

depots = read_depots("depots.ini")
parcels = read_parcels("parcels.csv")
choices = Assigner(depots)(tf.constant(list(parcels.values()))).numpy()

load = Counter()
for parcel, choice in zip(parcels, choices, strict=True):
    load[depots[choice].name] += 1
    print(f"{parcel} -> {depots[choice].name}")
print("load:", ", ".join(f"{name} {count}" for name, count in sorted(load.items())))
