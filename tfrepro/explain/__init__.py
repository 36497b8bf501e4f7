"""From the release that changed to the code that did it, and a patch."""

from tfrepro.explain.brief import find_cause
from tfrepro.explain.findings import Divergence, Explanation
from tfrepro.explain.session import explain

__all__ = ["Divergence", "Explanation", "explain", "find_cause"]
