"""What a test was doing when its bug showed, in terms that a standalone script can repeat."""

import contextlib
import inspect
import json
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import pytest

from tfrepro.measure.expect import Expect
from tfrepro.measure.repro import Function, Repro, Workload
from tfrepro.model import Result
from tfrepro.plugin.collection import marks_of
from tfrepro.source.literals import literal
from tfrepro.storage import digest

_OWN_FIXTURES = ("repro", "expect")


@dataclass
class FailingCall:
    """Values are Python source. What cannot be written as such is None."""

    file: str
    test: str
    arguments: dict[str, str] | None = None  # of the test: parameters, and what hypothesis drew
    call: str | None = None  # into repro.py, if that is what failed
    assertion: str | None = None  # the method of `expect`, if that is what failed
    settings: dict[str, str] = field(default_factory=dict)  # that method's arguments
    variables: dict[str, str] = field(default_factory=dict)
    timeout: float | None = None

    @classmethod
    def of(cls, item: pytest.Item, failure: BaseException) -> Self:
        name = getattr(item, "originalname", item.name)
        found = cls(str(item.path), name, variables=marks_of(item).variables)
        for frame, _ in traceback.walk_tb(failure.__traceback__):
            code, values = frame.f_code, frame.f_locals
            given = {parameter: values.get(parameter) for parameter in inspect.getargs(code).args}
            with contextlib.suppress(TypeError):
                if code.co_name == name and code.co_filename == found.file:
                    found.arguments = found._sources(given, without=_OWN_FIXTURES)
                elif code is Function.__call__.__code__:
                    function = values["self"]
                    found._adopt(function._repro)
                    found.call = _call(function._name, values["args"], values["kwargs"])
                elif isinstance(given.get("self"), Expect) and not code.co_name.startswith("_"):
                    found.settings = found._sources(given, without=["self"])
                    found.assertion = code.co_name
        return found

    def _sources(self, values: Mapping[str, Any], without: Sequence[str]) -> dict[str, str]:
        return {name: self._source(value) for name, value in values.items() if name not in without}

    def _source(self, value: Any) -> str:
        if not isinstance(value, Workload):
            return literal(value)
        self._adopt(value._repro)
        return _call(value.name, value.args, value.kwargs)

    def _adopt(self, repro: Repro) -> None:
        self.variables |= repro._variables
        self.timeout = repro._timeout

    def save(self, folder: Path, result: Result) -> None:
        _path(folder, result).write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path, result: Result) -> Self:
        return cls(**json.loads(_path(folder, result).read_text()))


def _path(folder: Path, result: Result) -> Path:
    return folder / digest(result.name)


def _call(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    arguments = [*map(literal, args), *(f"{key}={literal(value)}" for key, value in kwargs.items())]
    return f"{name}({', '.join(arguments)})"
