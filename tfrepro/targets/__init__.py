"""What runs: a script, a notebook, a file of tests, a project's command, or a case's tests."""

from tfrepro.targets.case_tests import CaseTests
from tfrepro.targets.naming import Name, resolve, resolve_one, spelled
from tfrepro.targets.project import Project
from tfrepro.targets.script import Script
from tfrepro.targets.target import Target

__all__ = ["CaseTests", "Name", "Project", "Script", "Target", "resolve", "resolve_one", "spelled"]
