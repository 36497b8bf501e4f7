"""The same bug in fewer lines."""

from tfrepro.minimize.answer import Minimized
from tfrepro.minimize.session import minimize

__all__ = ["Minimized", "minimize"]
