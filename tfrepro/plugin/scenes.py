"""What a test was doing when its bug showed, in terms that a standalone script can repeat."""

import contextlib
import hashlib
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
from tfrepro.plugin import marks
from tfrepro.results import Result
from tfrepro.trials.literals import literal

_OWN_FIXTURES = ("repro", "expect")


@dataclass
class Scene:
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
        scene = cls(str(item.path), name, variables=dict(marks.variables_of(item)))
        for frame, _ in traceback.walk_tb(failure.__traceback__):
            code, values = frame.f_code, frame.f_locals
            given = {each: values.get(each) for each in inspect.getargs(code).args}
            with contextlib.suppress(TypeError):
                if code.co_name == name and code.co_filename == scene.file:
                    scene.arguments = scene._sources(given, without=_OWN_FIXTURES)
                elif code is Function.__call__.__code__:
                    function = values["self"]
                    scene._adopt(function._repro)
                    scene.call = _call(function._name, values["args"], values["kwargs"])
                elif isinstance(given.get("self"), Expect) and not code.co_name.startswith("_"):
                    scene.settings = scene._sources(given, without=["self"])
                    scene.assertion = code.co_name
        return scene

    def _sources(self, values: Mapping[str, Any], without: Sequence[str]) -> dict[str, str]:
        return {name: self._source(each) for name, each in values.items() if name not in without}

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
    return folder / hashlib.sha256(result.name.encode()).hexdigest()


def _call(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    arguments = [*map(literal, args), *(f"{key}={literal(each)}" for key, each in kwargs.items())]
    return f"{name}({', '.join(arguments)})"
