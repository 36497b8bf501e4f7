"""Which TensorFlow releases exist, and how to name them."""

from tfrepro.releases.release import Release
from tfrepro.releases.selectors import select

__all__ = ["Release", "select"]
