import numpy as np


class Corridor:
    actions = 2

    def __init__(self, length=8):
        self.length = length
        self.position = 0

    def observe(self):
        return np.eye(self.length, dtype="float32")[self.position]

    def step(self, action):
        self.position = max(0, self.position + (1 if action else -1))
        done = self.position == self.length - 1
        if done:
            self.position = 0
        return self.observe(), float(done), done
