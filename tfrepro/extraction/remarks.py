"""What the user is told of an extraction: whose fault it is, what is left, what holds it back."""

import ast
import re
from collections.abc import Iterator

from tfrepro.extraction.bench import Bench
from tfrepro.extraction.seeing import ProjectBug
from tfrepro.replay.plan import Plan
from tfrepro.replay.privacy import own_values_in
from tfrepro.replay.record import Package, Record
from tfrepro.replay.starts import plans_for
from tfrepro.trials.lab import Lab

_MOST_NAMED = 12
_LIBRARY = ("tensorflow", "tensorflow_core", "keras", "tf_keras")
# With these, the library says that it was called in a way that it does not support.
_REFUSALS = {
    *("TypeError", "ValueError", "AttributeError", "KeyError", "NotImplementedError"),
    *("ImportError", "ModuleNotFoundError"),
}


def own_values(script: ast.Module, plan: Plan) -> list[str]:
    """List the values and the attributes' names that the script still has from the project."""
    used = {node.attr for node in ast.walk(script) if isinstance(node, ast.Attribute)}
    names = [f".{name}" for name in sorted(used & plan.selection.own_names)]
    if plan.own_count > _MOST_NAMED:
        texts = [each for each in own_values_in(script, plan) if each.endswith(("'", '"'))]
        return [f"{plan.own_count} values of your data", *texts, *names]
    return [*own_values_in(script, plan), *names]


def on_own_values(values: list[str]) -> str:
    if not values:
        return "None of your own values is left in it."
    more = f" and {len(values) - _MOST_NAMED} more" if len(values) > _MOST_NAMED else ""
    return f"Of your own values, it keeps {', '.join(values[:_MOST_NAMED])}{more}."


def too_much_data(plan: Plan, *, has_a_good_release: bool) -> str:
    advice = "" if has_a_good_release else "--good lets other data be tried, and "
    return (
        f"the script needs {plan.own_count} values of your data "
        f"({advice}--attach-data writes them into it)"
    )


def on_another_package(plan: Plan, bad: Lab) -> Iterator[str]:
    """Say so if the call with the bug is made by an installed package, and whose fault that is."""
    record = plan.record
    step = record.failing[-1] if record.failing and not plan.after else plan.target
    package = record.packages.get(step.file)
    if package is None:
        return
    where = f"{package.name} {package.version}, at {package.file}:{step.line}"
    if step.error and step.error[0] in _REFUSALS:
        yield (
            f"The fault is likely that of {where}: it makes a call that TensorFlow {bad.version} "
            f"refuses. {_its_tracker(package)}"
        )
    else:
        yield f"The call is made by {where}, but the bug shows without that package."


def _its_tracker(package: Package) -> str:
    addresses = {link.rpartition(", ")[2].strip(): link.lower() for link in package.links}
    for address, labelled in addresses.items():
        if re.search("issue|bug|tracker", labelled):
            return f"Its tracker is {address}"
    for address in addresses:
        if repository := re.match(r"https?://(www\.)?git(hub|lab)\.com/[^/]+/[^/#?]+", address):
            return f"Its tracker is {repository[0].removesuffix('.git')}/issues"
    if addresses:
        return f"It names no tracker, and its page is {next(iter(addresses))}"
    return "It names no tracker."


def obstacle(seen: ProjectBug, record: Record, bench: Bench) -> str:
    """Say why no script has the bug."""
    if bench.is_out_of_time():
        return "the time ran out before a replay showed the bug (--minutes gives more)"
    symptom = seen.symptom
    if record.failing:
        return _lacked_by_the_call(record, bench)
    if symptom and (package := _package_that_raised(seen, record)):
        return (
            f"{package.name} {package.version} raises the error itself, in {package.file}, so the "
            f"fault may be that package's. {_its_tracker(package).rstrip('.')}"
        )
    if symptom and not symptom.is_own_check:
        if symptom.calls and symptom.calls[-1].package in _LIBRARY:
            return (
                f"the call that fails in {symptom.raiser} was not recorded, as when a child "
                "process makes it (try a run without workers)"
            )
        where = symptom.raiser or f"{symptom.file}:{symptom.line}"
        return f"it fails in {where}, which is no call of TensorFlow's"
    if seen.good_record:
        return f"no single line's calls cost that much more {bench.settings.on} by themselves"
    if bench.good is None:
        return "only a good release can tell which value is wrong (name one with --good)"
    return "no result of its last calls differs between the releases when they are made again"


def _lacked_by_the_call(record: Record, bench: Bench) -> str:
    call = record.failing[-1]
    if call.kind == "opaque":
        return (
            f"it fails in {call.code}, at {call.file}:{call.line}, which is no call of TensorFlow's"
        )
    selection = next(plans_for(record, record.failing[:1])).selection
    where = f"the failing call, at {call.file}:{call.line},"
    if files := sorted({step.original for step in selection.steps} - {""}):
        return f"{where} needs the file {', '.join(files)}"
    if selection.unknown:
        return f"{where} needs {', '.join(sorted(selection.unknown))}, which a script cannot spell"
    also = f", or does not pass on {bench.good.title}" if bench.good else ""
    return f"{where} does not fail in the same way when it is made again{also}"


def _package_that_raised(seen: ProjectBug, record: Record) -> Package | None:
    assert seen.symptom
    innermost = seen.symptom.calls[-1].package if seen.symptom.calls else ""
    packages = record.packages.values()
    return next((each for each in packages if each.file.startswith(f"{innermost}/")), None)
