"""What a case is about, as data: what its `report` mark states, and what running it showed."""

import re
from collections.abc import Iterable
from typing import Literal

import msgspec

from tfrepro.corpus.cases import Case
from tfrepro.errors import UsageError
from tfrepro.output import files
from tfrepro.source.script import Source

OBSERVED_FILE = "observed.json"
_VERSION = 1


class When(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A trigger, as far as a program can check it."""

    order: int = 0  # of the derivative that is wrong
    mode: Literal["any", "eager", "graph", "optimiser", "xla"] = "any"
    op: str = ""
    inside: str = ""
    test: str = msgspec.field(default="", name="if")
    common: bool = False

    @property
    def ops(self) -> list[str]:
        return re.findall(r"\w+", self.op)


class Concerns(msgspec.Struct, frozen=True):
    """What a case's `report` mark states of its bug."""

    apis: list[str] = []  # all of which the bug needs; `a|b` is either
    trigger: str = ""
    when: When = When()
    ops: list[str] = []  # in any of which the bug is silent; `XLA+Max` needs both
    logs: list[str] = []  # what TensorFlow prints when it happens, short of failing
    finding: str = ""  # of `diagnose`, which it demonstrates; `a|b` is both

    def demonstrates(self, finding: str) -> bool:
        return finding in self.finding.split("|")

    @property
    def names(self) -> list[set[str]]:
        """For each API, the last parts of its spellings."""
        return [{name.rpartition(".")[2] for name in api.split("|")} for api in self.apis]

    @property
    def all_names(self) -> set[str]:
        """The last parts of every spelling of every API."""
        return set().union(*self.names)


class Observed(msgspec.Struct, kw_only=True):
    """The ops that a case's script was seen to run."""

    tfrepro_observed: int = _VERSION
    fingerprint: str
    release: str
    ops: list[str]


def concerns_of(case: Case) -> Concerns:
    """Read a case's `report` mark. Without stated APIs, take the calls that its title names."""
    stated = {name: value for name, value in (case.marks.report or {}).items() if value}
    try:
        found = msgspec.convert(stated, Concerns)
        compile(found.when.test or "True", "if", "eval")
    except (msgspec.ValidationError, SyntaxError) as error:
        raise UsageError(f"The `report` mark of {case.folder} is malformed: {error}.") from None
    if found.apis:
        return found
    called = re.findall(r"\b(?:tf|v1|keras)(?:\.\w+)+", Source(case.repro).text)
    words = set(re.findall(r"\w+", case.title))
    named = sorted({api for api in called if api.rpartition(".")[2] in words})
    return msgspec.structs.replace(found, apis=named)


def workaround_of(case: Case) -> str:
    paragraph = case.description.partition("Workaround:")[2].partition("\n\n")[0]
    return " ".join(paragraph.split())


def observed_in(case: Case) -> Observed | None:
    """Read what a run of its script showed, unless the case has changed since."""
    path = case.folder / OBSERVED_FILE
    if not path.exists():
        return None
    try:
        found = msgspec.json.decode(path.read_bytes(), type=Observed)
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is no record of a run ({error}): delete it.") from None
    if found.tfrepro_observed > _VERSION:
        raise UsageError(f"{path} is of a newer tfrepro: upgrade this one.")
    return found if found.fingerprint == case.fingerprint else None


def record_run(case: Case, release: str, ops: Iterable[str]) -> None:
    found = Observed(fingerprint=case.fingerprint, release=release, ops=sorted(ops))
    files.write_lines(case.folder / OBSERVED_FILE, [msgspec.to_builtins(found)])
