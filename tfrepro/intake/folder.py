"""Writes the case. A stranger's text enters Python only as a literal."""

import re
from collections.abc import Mapping
from pathlib import Path

from tfrepro import destinations
from tfrepro.claims.reading import Reading
from tfrepro.claims.writing import claims_to_write, fails_by_itself, symptom_of
from tfrepro.corpus.cases import id_of
from tfrepro.intake import syntax
from tfrepro.output.files import create_all

_TEST = """import pytest
{imports}
# An imported case runs in the sandbox. Write imported=False once you have read all of its code.
pytestmark = pytest.mark.report({url}, imported=True)


# {origin}
{needs}@pytest.mark.affects(
{claims}    depends_on={leeway},
)
def test_script_runs_through({fixtures}):
    {body}
"""
_AS_REPORTED = (
    "This is the report's claim, and `depends_on` makes a surprise only warn. Once it shows the"
    "\n# bug, run `tfrepro matrix` with --results, and take marks from `tfrepro propose`."
)
_AS_MEASURED = "These ranges come from a bisection. `tfrepro matrix` tries the releases between."


def check_free(folder: Path) -> None:
    destinations.check_empty(folder)


def name_of_test_file(folder: Path) -> str:
    case_id = re.sub(r"\W", "_", id_of(folder.resolve()), flags=re.ASCII)
    return f"test_{case_id[:100]}.py"


def render_test(
    url: str | None,
    reading: Reading,
    ranges: list[str],
    packages: list[str],
    *,
    is_eager: bool,
    measured: bool,
) -> str:
    claims = list(map(_literal, ranges))
    if symptom := symptom_of(reading):
        claims.append(f"symptom={_literal(symptom)}")
    kinds, doubt = [claim.kind for claim in claims_to_write(reading)], reading.doubt
    fixtures, body, imports = ["repro"], ["repro()"], ""
    if kinds[:1] == ["slow"]:
        fixtures.append("expect")
        body = ["expect.usually_passes(repro)"]
    if doubt and doubt.needs_a_gpu:
        claims.append('device="any"')
        fixtures.append("device")
        body += ['if device == "cpu":', f"    pytest.skip({_literal(doubt.text)})"]
    elif doubt and doubt.lacks_hardware:
        body += [f"pytest.skip({_literal(doubt.text)})"]
    elif doubt:
        body += [f"raise Inconclusive({_literal(doubt.text)})"]
        imports = "\nfrom tfrepro.errors import Inconclusive\n"
    needs = []
    if is_eager and not fails_by_itself(reading):
        needs.append('tf=">=2"')
    if packages:
        needs.append(f"packages=[{', '.join(map(_literal, packages))}]")
    return _TEST.format(
        imports=imports,
        url=_literal(url) if url else None,
        origin=_AS_MEASURED if measured else _AS_REPORTED,
        needs=f"@pytest.mark.needs({', '.join(needs)})\n" if needs else "",
        claims="".join(f"    {claim},\n" for claim in claims),
        leeway='"the releases between"' if measured else '"ranges that are yet to be measured"',
        fixtures=", ".join(fixtures),
        body="\n    ".join(body),
    )


def with_title(code: str, title: str) -> str:
    """Give the code a docstring, from which `tfrepro list` takes a case's title."""
    title = "".join(c for c in " ".join(title.split()) if c.isprintable())
    if not title or syntax.masked(code).lstrip().startswith(('"', 'r"')):
        return code
    escaped = title.replace("\\", "\\\\").replace('"', '\\"')
    return f'"""{escaped}"""\n\n{code}'


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write all of the files or none, and never over a file that is there."""
    check_free(folder)
    create_all(folder, files)


def _literal(text: str) -> str:
    if text.isascii() and text.isprintable() and '"' not in text and not text.endswith("\\"):
        return f'r"{text}"' if "\\" in text else f'"{text}"'
    return ascii(text)
