"""Reads the release that a report names, however it is spelt."""
# ruff: noqa: RUF001

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from packaging.version import Version

from tfrepro.claims.claim import ReportLine
from tfrepro.claims.vocabulary import either
from tfrepro.claims.words import has
from tfrepro.errors import TfreproError
from tfrepro.releases import catalogue, packed
from tfrepro.releases.selectors import choose

_NAME = r"(?:tensor ?flow|tf)(?:[-_](?:gpu|cpu|macos|nightly))*"
_NUMBER = re.compile(
    r"(?i)(?<![\d.])(?P<release>[0-2]\.\d{1,2}(?:\.\d{1,2})?)(?!\d)"
    r"(?:[-. ]?(?P<stage>rc|alpha|beta|dev|[ab](?=\d))[-.]?(?P<serial>\d{0,8}))?"
    r"(?:-(?P<commits>\d{1,9})-g[0-9a-f]+)?"
)
_OTHER_SOFTWARE = re.compile(
    r"(?i)\b(?:python|keras|numpy|cuda|cudnn|bazel|gcc|ubuntu|probability|addons)\W{0,3}"
    r"(?:version\W{0,3})?v?[\d.]+"
)
# The answer follows the label on its line, or is the next line that has any text.
_LABELLED = re.compile(
    rf"(?im)(?:^[\W\d]{{0,9}}|[-,;|] )(?:{_NAME}[ _]version|version of {_NAME}"
    rf"|tf\.(?:__version__|version\.VERSION|VERSION)|{_NAME}(?=\** *[:|]))"
    r"\b[*_ ]*(?:\([^)\n]{0,80}\))?[*_:=|) ]*+"
    r"(?:\n\s{0,9}(?:```\w*\n)?(?![-*#] |\*\*|##))?(.{0,200})"
)
_MENTIONED = re.compile(
    rf"(?ia)(?<![\w/-]){_NAME}(?![.\w-]*[a-z_])"
    r"(?:(?!keras|python|numpy|cuda)[^\d\n.,;(]){0,14}\(?(?=\d)"
)
_KERAS = re.compile(
    r"(?ia)(?<![\w/.-])keras(?:[ _]version|\.__version__)?(?: is)?[\s:=`*|(v-]{0,9}"
    r"([23]\.\d+(?:\.\d+)?|1\.[0-2](?:\.\d)?)(?!\d|\.\d|-tf)"
)
# By itself, 2.5 is likelier a value.
_BARE = re.compile(
    r"(?ia)(?<![\w.=/\[-])(?:(?:v|versi\w+ |release )(?=[12]\.\d)|(?=[12]\.\d+\.\d|2\.[12]\d\b))"
)
_CLAUSE_END = either(
    r"[,;\n、。，]|\. |\bto (?=v?\d|tf|tensor)",
    r"\b(?:but|and|while|whereas|pero|mais|aber|mas|ma)\b",
)
# Each ends with the same in the other languages that reports most often come in.
_BAD_NEWS = either(
    r"(?:\bnot|n't|no longer|never|\bno) (?:\w+ )?(?:work|fix|correct)",
    r"\b(?:no|não|non|ne) (?:\w+ )?(?:fun[czk]|fonc)|funktioniert (?:\w+ ){0,4}nicht",
    r"не (?:\w+ )?раб|不正常|无法",
)
_GOOD_NEWS = either(
    r"\b(?:work(?:s|ed|ing)|fine|fixed|ok(?:ay)?|correct(?:ly)?|gone|pass(?:es|ed)|fast|right)\b",
    r"without (?:any )?(?:trouble|problem|issue|error)",
    r"used to|unaffected|\b(?:upgrad|updat|mov|switch|migrat|go)\w* (?:\w+ )?from",
    r"\b(?:than|compared (?:to|with)) (?:\w+ ){0,2}v?\d",
    r"(?:\bnot|n't|never|\bno|cannot) (?:\w+ ){0,2}"
    r"(?:happen|occur|reproduc|appear|affect|see|problem|issue|error)",
    r"funciona|funziona|fonctionn|funktioniert|no (?:pasa|ocurre|sucede)",
    r"não (?:acontece|ocorre)|работа|正常",
    r"没有?问题|問題(?:な|ありませ)",
)
_IS_A_FIELD = re.compile(r"(?i)version\b|platform|cuda|gpu model")
_TEMPLATE = re.compile(r"(?i)TF [12]\.0: `python -c|e\.g\., tf 2\.8")
# When PyPI got each Keras from before TensorFlow depended on it. Left out are those that came out
# under the same line of TensorFlow as the one before. 2.5 was only ever a part of TensorFlow 2.5.
_KERAS_DAYS = {
    "1.0.0": date(2016, 4, 11),
    "1.2.1": date(2017, 1, 20),
    "2.0.0": date(2017, 3, 14),
    "2.0.4": date(2017, 4, 29),
    "2.0.6": date(2017, 7, 7),
    "2.0.7": date(2017, 8, 21),
    "2.0.9": date(2017, 11, 1),
    "2.1.4": date(2018, 2, 14),
    "2.1.5": date(2018, 3, 6),
    "2.1.6": date(2018, 4, 23),
    "2.2.0": date(2018, 6, 6),
    "2.2.1": date(2018, 7, 27),
    "2.2.3": date(2018, 10, 1),
    "2.2.5": date(2019, 8, 22),
    "2.3.1": date(2019, 10, 7),
    "2.4.0": date(2020, 6, 17),
    "2.5.0": date(2021, 5, 13),
}
_FIRST_SHIPPED_KERAS = Version("2.6")


@dataclass(frozen=True)
class Mentions:
    """Versions in their normal form, or "nightly"."""

    bad: list[str]  # the likeliest first
    good: list[str]
    keras: str | None
    in_fields: int = 0  # so many of the bad ones answer a form, and are no mere mentions


def mentions_in(text: str, lines: Sequence[ReportLine], installed: list[str]) -> Mentions:
    """Find the releases in a `text`, its `lines` of prose, and what its pip lines `installed`."""
    text = _TEMPLATE.sub("", re.sub("[ \u00a0]+", " ", text))
    answers = [re.sub(r"^\*\s*| (?=\.\d)", "", match[1]) for match in _LABELLED.finditer(text)]
    pinned = [name.partition("==")[2] for name in installed]
    is_nightly = re.search(r"(?i)nightly|master|\bhead\b", " ".join([*answers, *installed]))
    told = (line.text for line in lines if not (line.is_output or _IS_A_FIELD.search(line.heading)))
    prose = "\n".join(
        line for line in told if not _IS_A_FIELD.search(line.rpartition(":")[0][:130])
    )
    prose = _OTHER_SOFTWARE.sub("", re.sub(r"https?://\S+", "", prose))
    lines_known = {release.line for release in catalogue.shipped()}
    bare = [
        mention for mention in _news(_BARE, prose) if Version(mention[0]).release[:2] in lines_known
    ]
    answered = [mention for answer in answers for mention in _news_in_an_answer(answer)]
    found = list(answered)
    for pin in pinned:
        found += _news_in_an_answer(pin)
    if is_nightly:
        found.append(("nightly", False))
    found += _news(_MENTIONED, text)
    kerases = list(_news(_KERAS, text))
    if found or not kerases:  # else bare numbers may be Keras's
        found += bare
    good = [version for version, is_good in found if is_good]
    sure = dict.fromkeys(version for version, is_good in answered if not is_good)
    bad = sure | dict.fromkeys(version for version, _ in found if version not in good)
    keras = (version for version, is_good in kerases if not is_good)
    return Mentions(list(bad), list(dict.fromkeys(good)), next(keras, None), len(sure))


def _news_in_an_answer(answer: str) -> Iterator[tuple[str, bool]]:
    is_one = re.search(r"\d-g[0-9a-f]{6}", answer)  # a build's tag, and then its release
    for clause in [answer] if is_one else re.split(_CLAUSE_END, _OTHER_SOFTWARE.sub("", answer)):
        if version := _version_in(clause):
            yield version, _is_good_news(clause) and len(_NUMBER.findall(clause)) == 1


def _news(pattern: re.Pattern[str], text: str) -> Iterator[tuple[str, bool]]:
    """Find versions, and whether each is said to work."""
    for match in pattern.finditer(text):
        start = match.start(1) if pattern.groups else match.end()
        before = re.split(_CLAUSE_END, text[max(0, start - 80) : start + 1])[-1][:-1]
        after = re.split(_CLAUSE_END, text[start : start + 80])[0]
        if version := match[1] if pattern.groups else _NUMBER.match(after) and _version_in(after):
            yield version, _is_good_news(f"{before} {after}")


def _is_good_news(clause: str) -> bool:
    return has(_GOOD_NEWS, clause) and not has(_BAD_NEWS, clause)


def day_of_old_keras(keras: str | None) -> date | None:
    """Give a day of a Keras's time, if it is from before TensorFlow brought its own along."""
    if keras is None or Version(keras) >= _FIRST_SHIPPED_KERAS:
        return None
    named = Version(f"{keras}.99")  # "2.2" is its last patch
    return max(day for version, day in _KERAS_DAYS.items() if Version(version) <= named)


def day_in(text: str) -> date | None:
    """Give the latest day that a log's lines, or a date field, give."""
    days = []
    for found in re.findall(
        r"(?m)(?:^|(?i:date|opened|posted|created)\w*[^\d\n]{1,9})(20\d\d-\d\d-\d\d)", text
    ):
        with contextlib.suppress(ValueError):
            days.append(date.fromisoformat(found))
    return max(days, default=None)


def _version_in(answer: str) -> str | None:
    numbers = list(_NUMBER.finditer(_OTHER_SOFTWARE.sub("", answer)))
    if not numbers:
        return None
    # `v2.15.0-rc1-8-g6887368 2.15.0` names the last tag before the build, and then the release.
    number = next((found for found in numbers if not found["commits"]), numbers[0])
    if number["commits"]:
        return "nightly" if int(number["commits"]) > 1000 else str(Version(number["release"]))
    if not number["stage"]:
        return str(Version(number["release"]))
    release = number["release"] + ".0" * (2 - number["release"].count("."))
    return str(Version(f"{release}{number['stage']}{number['serial']}"))


def range_of(release: str) -> str | None:
    """Write a range for `affects`, which counts a candidate as the release that it leads to."""
    if release == "nightly":
        return None
    base = Version(release).base_version
    return f"=={base}.*" if base.count(".") == 1 else f"=={base}"


def nearest_selector(release: str) -> str:
    """Give a `--tf` value for the release, or for the nearest one that runs here."""
    known = [
        shipped
        for shipped in catalogue.shipped()
        if shipped.runs_here and packed.allows(shipped.version)
    ]
    if release == "nightly" or not known:
        return release
    version = Version(release)
    finals = [shipped for shipped in known if not shipped.version.is_prerelease]
    if version > finals[-1].version:
        return "nightly" if version.is_devrelease else release
    for selector in (release, version.base_version, f"{version.major}.{version.minor}"):
        try:
            if choose(selector, known):
                return selector
        except TfreproError:
            continue
    return str(next(final for final in finals if final.version >= version))
