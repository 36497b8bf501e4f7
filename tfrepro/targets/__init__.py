"""What runs: a script, a notebook, a file of tests, or the tests of a case."""

from tfrepro.targets.target import CaseTests, Script, Target, resolve, resolve_one

__all__ = ["CaseTests", "Script", "Target", "resolve", "resolve_one"]
