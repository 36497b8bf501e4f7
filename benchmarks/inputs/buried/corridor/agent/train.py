import argparse
import random

from tensorflow import keras

from .learner import Learner
from .world import Corridor


def run_epoch(world, learner, steps, batch_size):
    losses = []
    for _ in range(steps):
        state, action = world.observe(), int(random.random() < 0.7)
        following, reward, done = world.step(action)
        learner.memory.append((state, action, reward, following, done))
        losses.append(learner.replay(batch_size))
    return sum(losses) / steps


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--batch-size", type=int, default=16)
    args = parser.parse_args()

    keras.utils.set_random_seed(1)
    world = Corridor()
    learner = Learner(world.length, world.actions)
    for epoch in range(1, args.epochs + 1):
        print(f"epoch {epoch}: loss {run_epoch(world, learner, args.steps, args.batch_size):.3f}")
