"""What a test's marks say. The one parser of them, for pytest's marks and for those in a file."""

import ast
import contextlib
import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from tfrepro.errors import UsageError
from tfrepro.model import Result, Symptom, Verdict
from tfrepro.model.runspec import DEVICES

DESCRIPTIONS = [
    "report(url, area=None, pitfall=False, change=False, upstream=None, ops=(), apis=(), "
    "trigger=None, when=None, logs=(), finding=None, imported=False): "
    "the public report that a case reproduces, and what it concerns",
    "needs(tf=None, device=None, cores=None, cpu=None, packages=()): "
    "what a test cannot run without",
    "affects(*ranges, symptom=None, when=None, device='cpu', flaky=False, depends_on=None): "
    "where the right behaviour is known not to hold",
    "control: a test of a workaround or a neighbouring input, which passes where the bug shows",
    "env(**variables): variables that TensorFlow reads at import",
    "examples(count): fewer hypothesis examples for a costly test, except under --tf-thorough",
    "slow: left out unless asked for",
]

_SYMPTOM_NAME = r"[A-Z]\w*Error|SIG[A-Z]+|Timeout|OutOfMemory|TooSlow|SlowStart|Growth|Unrepeatable"

Written = tuple[str, Sequence[Any], Mapping[str, Any]]  # a mark's name and arguments


def in_ranges(version: Version, ranges: Sequence[str]) -> bool:
    """Say whether a range has it. A candidate or nightly counts as the release that it leads to."""
    try:
        specifiers = [SpecifierSet(text) for text in ranges]
    except (InvalidSpecifier, TypeError, AttributeError):
        raise UsageError(f"{ranges} are no ranges: write each like '>=1.14,<2.2'.") from None
    return any(Version(version.base_version) in specifier for specifier in specifiers)


@dataclass(frozen=True)
class Affects:
    """An `affects` mark: where a bug shows, and how."""

    ranges: tuple[str, ...]
    symptom: str | None = None
    devices: tuple[str, ...] = ("cpu",)
    flaky: bool = False
    depends_on: str | None = None


@dataclass(frozen=True, kw_only=True)
class Needs:
    """A `needs` mark: what a test cannot run without."""

    tf: str | Sequence[str] | None = None
    device: str | None = None
    cores: int | None = None
    cpu: str | None = None
    packages: Sequence[str] = ()


@dataclass(frozen=True)
class Expectation:
    """The verdict that a test's marks foresee in one setup."""

    verdict: Verdict | None  # None where no range is known
    leeway: str | None = None  # why the other verdict would be no contradiction


@dataclass
class Marks:
    """Those of one test with its parameters, or all that a case's files spell out."""

    report: dict[str, Any] | None = None
    affects: list[Affects] = field(default_factory=list)
    needs: list[Needs] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    examples: int | None = None
    control: bool = False

    @classmethod
    def parse(cls, marks: Iterable[Written], parameters: Mapping[str, Any]) -> Self:
        """Read a test's marks, the closest first. Raises `UsageError` for a malformed one."""
        found = cls()
        for mark in marks:
            found._add(mark, parameters)
        return found

    @classmethod
    def written_in(cls, nodes: Iterable[ast.AST]) -> Self:
        """Read marks without running their file. What is no literal is passed over."""
        found = cls()
        for node in nodes:
            if isinstance(node, ast.Call) and (name := name_of_mark(node)):
                args = [_literal(argument) for argument in node.args]
                kwargs = {str(keyword.arg): _literal(keyword.value) for keyword in node.keywords}
                with contextlib.suppress(UsageError, TypeError):  # running the case reports that
                    found._add((name, args, kwargs), None)
        return found

    def _add(self, mark: Written, parameters: Mapping[str, Any] | None) -> None:
        name, args, kwargs = mark

        def read(reader: Callable[..., Any]) -> Any:
            try:
                inspect.signature(reader).bind(*args, **kwargs)
            except TypeError as error:
                raise UsageError(f"The mark `{name}` is malformed: {error}.") from None
            return reader(*args, **kwargs)

        if name == "report":
            self.report = self.report or {"url": next(iter(args), None), **kwargs}
        elif name == "affects":
            affects = read(_affects)
            if parameters is None or _holds(kwargs.get("when") or {}, parameters):
                self.affects.append(affects)
        elif name == "needs":
            self.needs.append(needs := read(Needs))
            if needs.device not in (None, *DEVICES):
                raise UsageError(f"`needs` has device={needs.device!r}: use cpu or gpu.")
        elif name == "env":
            given = read(lambda **variables: variables)
            self.variables = {key: str(value) for key, value in given.items()} | self.variables
        elif name == "examples":
            if (count := read(lambda count: int(count))) < 1:
                raise UsageError(f"`examples({count})` would test nothing: allow at least 1.")
            self.examples = self.examples or count
        elif name == "control":
            self.control = True

    def on(self, device: str) -> list[Affects]:
        return [mark for mark in self.affects if device in mark.devices]

    def has_range_on(self, device: str) -> bool:
        return any(mark.ranges for mark in self.on(device))

    def is_control(self, device: str) -> bool:
        """Say whether it is a control there. On a CPU, so is a test whose bug needs a GPU."""
        return self.control or (device == "cpu" and bool(self.affects) and not self.on(device))

    def names(self, symptom: Symptom) -> bool:
        return any(mark.symptom and symptom.matches(mark.symptom) for mark in self.affects)

    def expectation(self, version: Version, device: str) -> Expectation:
        marks = self.on(device)
        if device == "gpu" and not self.has_range_on(device):
            return Expectation(None)
        inside = [mark for mark in marks if in_ranges(version, mark.ranges)]
        verdict = Verdict.REPRODUCED if inside else Verdict.CLEAN
        # Outside its ranges too, a mark that depends on the machine cannot be sure.
        causes = [mark.depends_on for mark in inside or marks if mark.depends_on]
        if inside and all(mark.flaky for mark in inside):
            return Expectation(verdict, "the bug is flaky")
        return Expectation(verdict, f"it depends on {causes[0]}" if causes else None)

    def fit(self, result: Result) -> bool:
        """Say whether they foresee this stored result, whatever marks it was measured under."""
        expected = self.expectation(result.setup.version, result.setup.device).verdict
        if result.verdict == Verdict.CLEAN:
            return expected != Verdict.REPRODUCED
        seen = result.symptom or ""
        patterns = [mark.symptom or "" for mark in self.affects]
        is_named = any(re.search(pattern, seen) for pattern in patterns)
        if result.verdict == Verdict.REPRODUCED:
            # A result has only the gist of a message, so only its name can speak against a pattern.
            name = result.failure.name if result.failure else ""
            named = (re.findall(_SYMPTOM_NAME, pattern) for pattern in patterns)
            is_named |= any(re.search("|".join(names), name) for names in named)
        return expected == Verdict.REPRODUCED and is_named


def name_of_mark(node: ast.AST) -> str | None:
    """Give the name of a mark such as `pytest.mark.affects(...)` or `pytest.mark.control`."""
    match node.func if isinstance(node, ast.Call) else node:
        case ast.Attribute(value=ast.Attribute(attr="mark") | ast.Name(id="mark"), attr=name):
            return name
    return None


def _literal(node: ast.expr) -> Any:
    with contextlib.suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return None


def _affects(
    *ranges: str,
    symptom: str | None = None,
    when: Mapping[str, Any] | None = None,
    device: str = "cpu",
    flaky: bool = False,
    depends_on: str | None = None,
) -> Affects:
    if device not in (*DEVICES, "any"):
        raise UsageError(f"`affects` has device={device!r}: use cpu, gpu or any.")
    try:
        re.compile(symptom or "")
    except re.error as error:
        raise UsageError(f"The symptom {symptom!r} is no regular expression ({error}).") from None
    in_ranges(Version("0"), ranges)
    return Affects(ranges, symptom, DEVICES if device == "any" else (device,), flaky, depends_on)


def _holds(when: Mapping[str, Any], parameters: Mapping[str, Any]) -> bool:
    if unknown := when.keys() - parameters.keys():
        raise UsageError(f"`affects` names {min(unknown)!r}, which is no parameter of the test.")
    return all(
        parameters[name] in wanted if isinstance(wanted, list) else parameters[name] == wanted
        for name, wanted in when.items()
    )
