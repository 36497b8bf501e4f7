"""Claims that only a run can bring up: a quote is known by what it matches."""

import ast
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from tfrepro.checks.findings import GUESSED, QUOTED
from tfrepro.checks.output import Logs, Prints, shortened
from tfrepro.checks.quoted import Entry, is_as_stated, words_of
from tfrepro.checks.raising import FATAL_SIGNALS, Crashes, Hangs, Raises, has_pattern, is_own_check
from tfrepro.claims import vocabulary as say
from tfrepro.claims.claim import OF_THE_RUN, Claim
from tfrepro.claims.failures import ReportedFailure
from tfrepro.claims.outline import outline_of
from tfrepro.claims.reading import ClaimReader, Reading
from tfrepro.claims.words import Words, has
from tfrepro.model import Symptom
from tfrepro.model.events import Event
from tfrepro.model.logs import is_log_line
from tfrepro.model.result import without_paths
from tfrepro.model.symptom import stable_phrases, stable_words
from tfrepro.model.tracebacks import HEADING
from tfrepro.triage.observing import Observation

_FEWEST_WORDS, _MOST_WORDS = 4, 8  # of a message, by which a quote of it is known
_MOST_LOG_LINES = 200
_PATIENCE = 20  # seconds, for a script that has already been silent up to its time limit


def failure_in(error: Event) -> ReportedFailure:
    """Put an error that was seen as a report would show it."""
    name = error["classes"][0]
    headline = Symptom("exception", name, error["message"]).headline
    if headline.startswith("Exception encountered"):  # Keras has the cause on the next line
        headline = " ".join(error["message"].split("\n\n")[1:2]) or headline
    # A py_function's error quotes a traceback, with this machine's paths.
    message = without_paths(headline[:300].partition(HEADING.rstrip(":"))[0].strip())
    failure = ReportedFailure(name, message)
    return failure if has_pattern(error, failure.pattern) else ReportedFailure(name)


def with_what_it_quotes(reading: Reading, words: Words, seen: Observation) -> Reading:
    """Claim each error whose message the report has in any form, and any crash or hang."""
    outline = outline_of(reading.code)
    if not outline:
        return reading
    reader, claims = ClaimReader(words, outline), list(reading.claims)
    bare = (node.value for node in outline.statements if isinstance(node, ast.Expr))
    pasted = [str(node.value) for node in bare if isinstance(node, ast.Constant)]
    quoted = " ".join([words.complaints, *outline.remarks.values(), *pasted])
    for error in seen.errors:
        raising = (claim.check for claim in claims if type(claim.check) is Raises)
        is_known = any(check.role != GUESSED and check.is_reported(error) for check in raising)
        failure = failure_in(error)
        if (
            not is_known
            and error["place"] not in reader.ignored
            and _is_in(quoted, failure.message)
        ):
            claims.insert(0, reader.raising(failure).but(ignoring=reader.ignored))
    if not (seen.errors or seen.death or any(claim.kind == "log" for claim in claims)):
        claims[:0] = itertools.islice(_logs_named_in(words, seen), 1)
    speaks_for_itself = all(type(claim.check) is not Raises for claim in claims)
    kinds = {claim.kind for claim in claims}
    if seen.death in FATAL_SIGNALS and speaks_for_itself and "crash" not in kinds:
        claims.insert(
            0, Claim("crash", "it crashes the process", OF_THE_RUN, Crashes(role=GUESSED))
        )
    is_stuck = seen.death == "Timeout" and not seen.obstacle and ".fit" not in reading.code
    if is_stuck and speaks_for_itself and kinds.isdisjoint(("hang", "slow", "growth")):
        check = Hangs(recording={"patience": _PATIENCE}, role=GUESSED)
        claims.insert(0, Claim("hang", "it hangs", OF_THE_RUN, check))
    return replace(reading, claims=tuple(claims))


def _logs_named_in(words: Words, seen: Observation) -> Iterator[Claim]:
    """Claim the log lines that the prose quotes. A pasted log has any number of others."""
    prose = " ".join(text for text, _ in words.sentences)
    is_meant = has(say.LOGS, words.title)
    for line in dict.fromkeys(filter(is_log_line, seen.stderr.splitlines()[:_MOST_LOG_LINES])):
        message = line.rpartition("] ")[2][:300]
        if _is_in(prose if is_meant else words.title, message):
            phrase = max(stable_phrases(message), key=len, default=[])[:_MOST_WORDS]
            check = Logs(pattern=r"\s+".join(phrase))
            yield Claim("log", f"it logs `{shortened(message)}`", words.title, check)


def _is_in(text: str, message: str) -> bool:
    """Say whether a text has a message's first words, or else a long run of its later ones."""
    start = stable_words(message)[:_MOST_WORDS]
    pattern = r"\W+(?:\S+\s+){0,6}?\W*".join(map(re.escape, start))
    if len(start) >= _FEWEST_WORDS and re.search(pattern, text, re.IGNORECASE):
        return True
    plain = " ".join(text.split())
    phrases = [" ".join(phrase[:_MOST_WORDS]) for phrase in stable_phrases(message) if phrase[5:]]
    whole = message.partition(" [[")[0].strip(". ")
    return any(phrase in plain for phrase in phrases) or (len(whole) > 20 and whole in plain)


def named(claim: Claim, seen: Observation) -> Claim:
    """Turn "it fails" into the very failure that was seen."""
    error = next(
        error for error in claim.check.errors_in(seen.transcript) if not is_own_check(error)
    )
    failure = failure_in(error)
    check = Raises(**claim.check.facts).but(pattern=failure.pattern)
    return Claim("exception", f"it raises {failure}", claim.words, check)


def claim_of_mentioned_output(results: list[Event], reading: Reading, words: Words) -> Claim | None:
    """Claim a script's results, if the report names one of them and does not call it right.

    That takes no grammar. A number that is short, or stands in the script, must be in the title.
    """
    outline = outline_of(reading.code)
    assert outline
    rights = [Entry(stated.value).values for stated in words.values if stated.side == "right"]
    said = words_of(" ".join([words.complaints, *outline.remarks.values()]))
    in_the_code = set(words_of(ast.unparse(outline.tree)))

    def is_mentioned(text: str) -> bool:
        entry = Entry(text)
        seen = entry.values or [word for word in entry.label if word not in in_the_code]
        if not seen or any(is_as_stated(right, seen) for right in rights):
            return False
        is_plain = len(seen) == 1 and (seen[0] in in_the_code or len(seen[0].strip("-0.")) < 2)
        where = words_of(words.title) if is_plain and "(" not in text else said
        if not entry.values:
            return set(seen) <= set(where)
        return any(is_as_stated(where[n : n + len(seen)], seen) for n in range(len(where)))

    texts = (text for e in results for text in [*(v["text"] for v in e["values"]), e["text"]])
    mentioned = next(filter(is_mentioned, texts), None)
    if mentioned is None:
        return None
    logged = "\n".join(event["text"] for event in results)
    check = Prints(logged=[logged], at=[event["place"] for event in results], role=QUOTED)
    return Claim("value", f"it prints `{shortened(logged)}`", shortened(mentioned), check)
