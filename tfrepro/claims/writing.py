"""Writes a report's script with its checks, so that it fails under plain Python where the bug is.

The reporter's lines stay as they are, at the end of the file.
"""

import ast
import itertools
from collections.abc import Sequence

from tfrepro.checks.findings import CONTEXT, QUOTED
from tfrepro.checks.raising import FATAL_SIGNALS, Fails, OwnCheckFails, Raises
from tfrepro.claims.claim import BUG_SHOWS, Claim
from tfrepro.claims.outline import outline_of
from tfrepro.claims.reading import Reading
from tfrepro.source.copying import copy_checks, name_in_copy, names_taken_by
from tfrepro.source.rewriting import formatted

_PREFACE = "# These definitions check the report's claim. Its own code is at the end of the file.\n"
_START = "# The report's code"


def claims_to_write(reading: Reading) -> list[Claim]:
    """Pick the claims for a script. An error that is quoted needs no guesses beside it."""
    claims = [claim for claim in reading.claims if claim.check.role != CONTEXT]
    plain = [claim for claim in claims[:1] if type(claim.check) is Raises]
    is_enough = (
        plain and plain[0].check.role == QUOTED and "wants_another" not in plain[0].check.facts
    )
    return plain if is_enough and not claims[-1].check.witnessed else claims or list(reading.claims)


def fails_by_itself(reading: Reading) -> bool:
    """Say whether the bare script ends in an error just where its claims hold."""
    outline = outline_of(reading.code)
    checks = [claim.check for claim in claims_to_write(reading)]
    if not outline or not checks:
        return True
    is_plain = all(type(check) in (Raises, Fails, OwnCheckFails) for check in checks)
    wants_another = any("wants_another" in check.facts for check in checks)
    return is_plain and not (wants_another or any(outline.tries.values()) or checks[0].ignoring)


def symptom_of(reading: Reading) -> str | None:
    """Give the pattern of the failure by which the script shows its claims. None is any failure."""
    claims = claims_to_write(reading)
    if fails_by_itself(reading):
        is_quoted = len(claims) == 1 and claims[0].check.role == QUOTED
        return claims[0].check.facts.get("pattern") if is_quoted else None
    deaths = {death for claim in claims for death in getattr(claim.check, "deaths", ())}
    names = [name for name in (*FATAL_SIGNALS, "SIGALRM") if name in deaths]
    return f"^(?:{'|'.join([BUG_SHOWS, *names])})" if names else f"^{BUG_SHOWS}"


def script_of(reading: Reading) -> str:
    """Give the script that checks the claims."""
    outline, claims = outline_of(reading.code), claims_to_write(reading)
    if fails_by_itself(reading) or not outline:
        return reading.code
    if claims[0].kind == "expression":
        return _with_condition(reading.code, claims[0].check.recording["condition"])
    body, lines = outline.tree.body, reading.code.split("\n")
    head = list(itertools.takewhile(_comes_first, body))
    start = (head[-1].end_lineno or 0) if head else 0
    if len(head) < len(body):
        start = min(start, body[len(head)].lineno - 1)  # `import a; f()`
    taken = names_taken_by(outline.tree)
    call = _call_of(claims, name_in_copy("check_the_code_below", taken))
    parts = [
        "\n".join(lines[:start]),
        _PREFACE + str(copy_checks(call, taken)).strip(),
        call + f"{_START}\n" + "\n".join(lines[start:]).strip("\n"),
    ]
    return "\n\n\n".join(filter(None, parts)) + "\n"


def _call_of(claims: Sequence[Claim], function: str) -> str:
    """Write the call that runs the checks. A stranger's text enters it only as a literal."""
    lines = [f"{function}("]
    for claim in claims:
        text = "".join(char if char.isprintable() else " " for char in claim.text[:90])
        lines += [f"    # {text}", f"    {claim.check!r},"]
    return formatted("\n".join([*lines, ")\n"]).encode()).decode() + "\n"


def _with_condition(code: str, condition: str) -> str:
    failure = f"{condition} is false"
    if "#" in condition:
        condition += "\n"  # or its comment would swallow the bracket
    check = f"if not ({condition}):\n    raise BugShows({failure!r})\n"
    return f"{code.rstrip()}\n\n\n{copy_checks('BugShows')}\n\n{check}"


def _comes_first(statement: ast.stmt) -> bool:
    """Say whether it stays on top: imports and their variables let a trial be forked there."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return True
    return isinstance(statement, ast.Assign) and "environ[" in ast.unparse(statement.targets[0])
