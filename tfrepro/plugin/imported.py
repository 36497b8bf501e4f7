"""Keeps pytest from running any file of an imported case on the host, except our own test.

Left alone, pytest imports a conftest.py or an __init__.py beside a test, and puts the test's folder
first on sys.path, where a stranger's numpy.py would be found by whatever imports NumPy next.
"""

import importlib.util
import os
import sys
import types
from pathlib import Path
from typing import Any

import pytest

from tfrepro.plugin import is_case_file


def guard(config: pytest.Config) -> None:
    cases, search_path = _ImportedCases(), sys.path[:]
    # `python -m pytest` has put the current folder there, and to read a case takes more imports.
    sys.path[:] = [entry for entry in sys.path if not os.path.isfile(Path(entry, "repro.py"))]
    sys.path[:] = [entry for entry in search_path if not cases.folder_of(Path(entry))]
    cases.pass_over_conftests(config.pluginmanager)
    config.pluginmanager.register(cases, "tfrepro-imported")


class _ImportedCases:
    def __init__(self) -> None:
        self._folders: dict[Path, Path | None] = {}

    def folder_of(self, path: Path) -> Path | None:
        """Find the folder of the imported case that is or holds this path."""
        from tfrepro.source.imported import imported_folder_of

        folder = Path(os.path.abspath(path))
        folder = folder if os.path.isdir(folder) else folder.parent
        if folder not in self._folders:
            self._folders[folder] = imported_folder_of(folder)
        return self._folders[folder]

    def pass_over_conftests(self, manager: Any) -> None:
        """Replace pytest's own method, since no hook comes early enough."""
        import_conftest = manager._importconftest

        def unless_imported(path: Path, *args: Any, **kwargs: Any) -> Any:
            if self.folder_of(Path(path)):
                return types.ModuleType("conftest")
            return import_conftest(path, *args, **kwargs)

        manager._importconftest = unless_imported

    def _is_our_test(self, path: Path) -> bool:
        return path.parent.resolve() == self.folder_of(path) and is_case_file(path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> Any:
        if self.folder_of(path):
            return pytest.Dir.from_parent(parent, path=path)  # a Package imports its __init__.py
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Any:
        collectors = yield
        if not self.folder_of(file_path):
            return collectors
        # Other collectors, such as that of --doctest-modules, import what they are given.
        if self._is_our_test(file_path):
            return [_LoneModule.from_parent(parent, path=file_path)]
        return []


class _LoneModule(pytest.Module):
    """A test file that is imported by its path, whatever lies beside it."""

    def _getobj(self) -> types.ModuleType:
        rewriter: Any = next((f for f in sys.meta_path if hasattr(f, "mark_rewrite")), None)
        spec = importlib.util.spec_from_file_location(self.path.stem, self.path, loader=rewriter)
        assert spec is not None
        assert spec.loader is not None
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(spec.name, module)  # dataclasses and pickle look there
        spec.loader.exec_module(module)
        return module
