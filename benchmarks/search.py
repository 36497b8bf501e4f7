"""How often `search` finds a case by its message.

python benchmarks/search.py              stored messages
python benchmarks/search.py tracebacks   real failures on releases that a case was not measured on
"""

import re
import sys

import msgspec

from tfrepro.corpus import find_case
from tfrepro.corpus.lookup import KnownFailure, entries_of
from tfrepro.corpus.measured import measured_results
from tfrepro.corpus.search import index_of
from tfrepro.releases import select
from tfrepro.source.script import Source
from tfrepro.targets import Script
from tfrepro.trials.lab import Lab


def messages_by_release(entry):
    results = sorted(measured_results(find_case(entry.id)), key=lambda each: each.setup.version)
    failed = (each for each in results if each.verdict == "reproduced")
    is_raised = re.compile(r"(?!Assertion)\w+Error").fullmatch
    return {each.release: each.failure for each in failed if is_raised(each.failure.name)}


def held_out():
    """Keep one end's message in the index, and ask with that of the other end."""
    entries, found = entries_of(), {}
    for entry in entries:
        messages = list(messages_by_release(entry).values())
        for stored, asked in (
            [messages[:: len(messages) - 1], messages[:: 1 - len(messages)]] if messages[1:] else ()
        ):
            narrowed = msgspec.structs.replace(
                entry, failures=[KnownFailure(stored.name, stored.message)]
            )
            index = index_of([narrowed if each is entry else each for each in entries])
            is_first = index.rank(str(asked))[:1] == [entry.id]
            found[entry.id] = found.get(entry.id, True) and is_first
            if not is_first:
                print(f"missed {entry.id}: {str(asked)[:150]}\n  stored: {str(stored)[:150]}")
    print(f"{sum(found.values())} of {len(found)} cases come first, from either end")


def tracebacks():
    entries = entries_of()
    index, releases, unmeasured = index_of(entries), select("all", offline=True), {}
    for entry in (each for each in entries if messages_by_release(each)):
        measured = {each.release for each in measured_results(find_case(entry.id))}
        raising = {release.rpartition(".")[0] for release in messages_by_release(entry)}
        near = (each for each in releases if str(each).rpartition(".")[0] in raising)
        unmeasured[entry.id] = {
            r for r in near if str(r) not in measured and entry.is_in(r.version)
        }
    due, found = {case for case, each in unmeasured.items() if each}, []
    while due:  # on as few releases as will do
        release = max(releases, key=lambda each: sum(each in unmeasured[case] for case in due))
        with Lab(release) as lab:
            for case in sorted(case for case in due if release in unmeasured[case]):
                due.remove(case)
                outcome = Script(Source(find_case(case).repro)).run(lab)
                if outcome.symptom and not outcome.symptom.is_own_check:
                    text = re.sub(r"[^\s\"]*repro\.py", "train.py", outcome.stderr)
                    asked = (text, str(outcome.symptom))
                    found.append([index.rank(each)[:1] == [case] for each in asked])
                    print(case, release, found[-1], flush=True)
    whole, alone = map(sum, zip(*found, strict=True))
    print(f"Of {len(found)}, {whole} come first by their log, and {alone} by their message alone")


if __name__ == "__main__":
    if sys.argv[1:]:
        tracebacks()
    else:
        held_out()
