import random
from collections import deque

import numpy as np
from tensorflow import keras


class Learner:
    def __init__(self, states, actions, discount=0.9):
        self.discount = discount
        self.memory = deque(maxlen=500)
        self.q = keras.Sequential([keras.Input((states,))])
        for units in (24, 24):
            self.q.add(keras.layers.Dense(units, activation="relu"))
        self.q.add(keras.layers.Dense(actions))
        self.q.compile(optimizer=keras.optimizers.Adam(0.01), loss="huber")

    def replay(self, size):
        batch = random.choices(self.memory, k=size)
        states, actions, rewards, following, done = map(np.array, zip(*batch, strict=True))
        targets = self.q(states).numpy()
        future = self.q(following).numpy().max(axis=1)
        targets[np.arange(size), actions] = rewards + self.discount * future * ~done
        return float(self.q.train_on_batch(states, targets))
