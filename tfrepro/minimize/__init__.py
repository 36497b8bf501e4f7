"""The same bug in fewer lines."""

from tfrepro.minimize.session import Minimized, minimize

__all__ = ["Minimized", "minimize"]
