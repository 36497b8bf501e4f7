import argparse

import numpy as np

from . import cohorts
from .curve import RetentionCurve


def check_gradient(curve, observed, gradient, eps=1e-2):
    rates = curve.rates.numpy()
    numeric = [
        float(curve.loss(observed, rates + d) - curve.loss(observed, rates - d)) / (2 * eps)
        for d in eps * np.eye(len(rates), dtype="float32")
    ]
    np.testing.assert_allclose(gradient, numeric, atol=2e-3, err_msg="gradient check")


def main():
    parser = argparse.ArgumentParser(description="Fit the retention curve.")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--lr", type=float, default=0.005)
    parser.add_argument("--momentum", type=float, default=0.95)
    parser.add_argument("--check-gradients", action="store_true")
    args = parser.parse_args()

    curve = RetentionCurve(len(cohorts.TRUE_RATES))
    velocity = 0.0
    for epoch in range(args.epochs):
        for observed in cohorts.simulate(60, seed=epoch):
            loss, gradient = curve.gradient(observed)
            if args.check_gradients:
                check_gradient(curve, observed, gradient.numpy())
            velocity = args.momentum * velocity + args.lr * gradient
            curve.apply(velocity)
        print(f"epoch {epoch + 1}: loss {float(loss):.4f}")


if __name__ == "__main__":
    main()
