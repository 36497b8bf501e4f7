"""Ranks the cases for an error message, a traceback, an API or plain words.

The page runs the same ranking over the same `Index`: render/page/search.js mirrors `Index.rank`.
"""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from packaging.version import Version

from tfrepro.checks.printed import COLOUR
from tfrepro.corpus.caching import cached
from tfrepro.corpus.lookup import Entry, KnownFailure, entries_of, kind_of
from tfrepro.errors import UsageError
from tfrepro.storage import digest, state_of

LONGEST_TEXT = 2_000_000

# Each is written so that JavaScript reads it as Python does.
PATTERNS = {
    "word": r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*",
    "ending": r"(?<=[a-z]{3})(ies|ing|ers|ed|er|es|(?<!s)s|ly|e|y)$",
    "error": r"(?:^|[\s.])([A-Z][A-Za-z]*(?:Error|Exception))(?=:| \(see above|[ \t\r]*(?:\n|$))",
    "code": r"(?<=[./])[A-Za-z]\w*|\b[A-Za-z]\w*(?=\()|\b[A-Za-z]+_\w+",
    "suffix": r"(_grad)?(_[0-9]+)?$",  # of an op's name
    "noise": rf"{COLOUR}|0x[0-9a-fA-F]+",
}
STOP_WORDS = """
a an and are as at be but by can do does each every for from get gets give gives has have how i if
in is it its me my no not of on or so than that the there this to use using was what when why with
tf tensorflow compat v1 bug issue problem broken help please strange weird odd very really too
seems keeps always sometimes am we our see got doing happens work works working
"""

LIMITS = {"wording": 0.6, "coverage": 0.5, "share_of_the_best": 0.4}
_MOST = 10
_LONGEST_WORDING = 1000  # of a case's message

_TITLE, _STATED, _SEEN, _TOLD = 1.1, 1.0, 0.7, 0.6  # what a word counts, by where the case has it
_UNFIXED = 1.05  # of two cases that match alike, a report that still holds comes first
_PITFALL = 1.1  # a mistake in usage is met more often than any defect
_OF_ONE_TYPE = 0.85  # and a bug that needs an unusual type less often
_UNUSUAL_TYPE = r"\b(?:complex|b?float16|float64|unsigned)"
_UNKNOWN = 1.3  # a word that no case has outweighs any that one has
_DECORATION = r"\[\[| \[Op:| \(op| Python Code| tf2xla | with input shapes|' input| true_fn output"
_SAYS_NOTHING = r"Timeout|TooSlow|Growth|AssertionError: (Not equal to|Arrays are not)"
_SYNONYMS = {
    "leak": "memory leak grows OOM RAM usage increases",
    "graph-growth": "slower slowdown iteration training graph growth",
    "retracing": "retracing retrace tracing triggered tf.function slow",
    "slow-start": "slow start startup first run PTX JIT GPU",
    "slow-call": "slow performance overhead",
    "TooSlow": "slow performance slowdown",
    "Unrepeatable": "nondeterministic non-deterministic reproducible results differ between runs",
    "Timeout": "hangs freezes deadlock stuck",
    "signal": "crash segfault aborted core dumped",
    "AssertionError": "wrong incorrect result",
}
_BY_MODE = {"xla": "XLA jit_compile", "optimiser": "Grappler optimizer tf.function graph mode"}
_TYPES_OF = {"complex": "complex64 complex128", "unsigned": "uint8 uint16 uint32 uint64"}


def words_of(text: str) -> list[str]:
    """Split a text into the stems of its words, and of the parts of its names."""
    found = re.findall(PATTERNS["word"], re.sub(PATTERNS["noise"], " ", text))
    return [re.sub(PATTERNS["ending"], "", word.lower()) for word in found]


def _pairs(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(f"{first} {second}" for first, second in itertools.pairwise(words)))


STOPS = set(words_of(STOP_WORDS))


def _terms(text: str) -> list[str]:
    words = [word for word in words_of(text) if word not in STOPS]
    return [*dict.fromkeys(words), *_pairs(words)]


class Wording(msgspec.Struct):
    """One of a case's messages, as it is compared with a text."""

    pairs: list[str]  # of the message's words, in order
    names: list[str]  # what it quotes, which tells it from others of the same form


class Document(msgspec.Struct):
    """What the index holds of one case."""

    id: str
    terms: dict[str, float]
    wordings: list[Wording]
    errors: list[str]  # the classes of its exceptions
    apis: list[list[str]]  # if they are rare: for each, its spellings as runs of words


class Index(msgspec.Struct):
    """The documents of all cases, and how rare each term is among them."""

    documents: list[Document]
    rarity: dict[str, float]
    unknown: float  # the rarity of a word that no case has

    def rank(self, text: str) -> list[str]:
        """List the ids of the cases that match, best first."""
        query = Query(text)
        whole = sum(self.rarity.get(w, self.unknown) for w in query.terms if " " not in w) or 1
        scores = {}
        for document in self.documents:
            shared = {t: self.rarity[t] * w for t, w in document.terms.items() if t in query.terms}
            coverage = sum(weight for term, weight in shared.items() if " " not in term) / whole
            wording, names_it = query.wording_of(document), query.names(document.apis)
            if query.errors:
                fits = names_it and not query.errors.isdisjoint(document.errors)
            else:
                fits = names_it or coverage >= LIMITS["coverage"]
            if wording or fits:
                scores[document.id] = 3 * wording + names_it / 2 + sum(shared.values()) / whole
        least = LIMITS["share_of_the_best"] * max(scores.values(), default=0)
        ranked = sorted(scores, key=lambda case: -round(scores[case], 6))
        return [case for case in ranked if scores[case] >= least]


class Query:
    """A text to search for, split up as the index is."""

    def __init__(self, text: str) -> None:
        words = words_of(text)
        self.terms, self._words, self._pairs = {*_terms(text)}, {*words}, {*_pairs(words)}
        code = (re.sub(PATTERNS["suffix"], "", name) for name in re.findall(PATTERNS["code"], text))
        self._code = {" ".join(words_of(name)) for name in {*code}}
        self.errors = set(re.findall(PATTERNS["error"], re.sub(PATTERNS["noise"], "", text)))

    def names(self, apis: list[list[str]]) -> bool:
        return bool(apis) and not any(map(self._code.isdisjoint, apis))

    def wording_of(self, document: Document) -> float:
        """Measure how much of one of its messages the text has, or 0 if that is too little."""
        best = 0.0
        for wording in document.wordings:
            shared = len(self._pairs.intersection(wording.pairs))
            # The text may be a part of the message, after the two pairs of a class's name.
            share = shared / min(
                len(wording.pairs), max(4, len(self._pairs) - 2 * len(self.errors))
            )
            if self._words.issuperset(wording.names) or self.names(document.apis):
                best = max(best, min(1, share))
        return best if best >= LIMITS["wording"] else 0


def rare_among(cases: int) -> int:
    """Say how many cases may share a call or an op before it says little."""
    return max(4, cases // 25)


def index_of(entries: Sequence[Entry]) -> Index:
    ops = Counter(op for entry in entries for op in entry.ops)
    rare = rare_among(len(entries))
    rare_ops = {op for op, count in ops.items() if count <= rare}
    terms = {entry.id: _weighted_terms(entry, rare_ops) for entry in entries}
    counts = Counter(term for weights in terms.values() for term in weights)
    rarity = {term: round(math.log(1 + len(entries) / n), 3) for term, n in counts.items()}
    calls = Counter(call for entry in entries for call in entry.calls)
    documents = []
    for entry in entries:
        names = entry.concerns.names
        is_rare = any(max(calls[name] for name in api) <= rare for api in names)
        apis = []
        if is_rare:
            apis = [_as_runs_of_words(spellings) for spellings in names]
        documents.append(
            Document(
                id=entry.id,
                terms=terms[entry.id],
                wordings=_wordings(entry, counts),
                errors=sorted(entry.kinds),
                apis=apis,
            )
        )
    return Index(documents, rarity, round(_UNKNOWN * math.log(1 + len(entries)), 3))


def _as_runs_of_words(names: set[str]) -> list[str]:
    return [" ".join(words_of(name)) for name in sorted(names)]


def cached_index(entries: Sequence[Entry]) -> Index:
    key = digest(msgspec.json.encode(entries), state_of([Path(__file__)]))
    return cached("index", Index, {key: functools.partial(index_of, entries)})[0]


def _stated_texts(entry: Entry) -> list[str]:
    """List what a case's marks say of it, with the everyday words for those things."""
    concerns, when = entry.concerns, entry.concerns.when
    family = re.findall(r"(?:^|\|)([\w-]+)", concerns.finding) or sorted(entry.kinds)
    stated = [entry.id, entry.area, *concerns.apis, *when.ops]
    stated += [_SYNONYMS.get(kind, "error exception") for kind in family]
    stated.append(_BY_MODE.get(when.mode, ""))
    if when.order:
        stated.append("gradient GradientTape")
    stated += [_TYPES_OF.get(word, "") for word in re.findall(r"\w+", concerns.trigger)]
    if entry.gpu_status:
        stated.append("GPU CUDA")
        # It may have no results yet, so the start of each mark's pattern says how it fails.
        for pattern, _ in entry.gpu_symptoms:
            stated.append(_SYNONYMS.get(kind_of(pattern.partition(":")[0]), ""))
    return stated


def _weighted_terms(entry: Entry, rare_ops: set[str]) -> dict[str, float]:
    concerns = entry.concerns
    seen = [
        concerns.trigger,
        *concerns.logs,
        *(op for op in entry.ops if op in rare_ops),
        *(str(failure) for failure in entry.failures if failure.name != "AssertionError"),
        *entry.causes,
        Path(entry.folder).name,
    ]
    fields = (
        (_TOLD, [entry.description]),
        (_SEEN, seen),
        (_STATED, _stated_texts(entry)),
        (_TITLE, [entry.title]),
    )
    scale = 1.0
    if entry.url and entry.is_in(Version("999")):
        scale *= _UNFIXED
    if entry.pitfall:
        scale *= _PITFALL
    if re.search(_UNUSUAL_TYPE, concerns.trigger):
        scale *= _OF_ONE_TYPE
    weights = {}
    for weight, texts in fields:
        for text in texts:
            weights.update(dict.fromkeys(_terms(text), round(scale * weight, 3)))
    return weights


def _wordings(entry: Entry, counts: Counter[str]) -> list[Wording]:
    logged = [KnownFailure("", line) for line in entry.concerns.logs]
    found = {}
    for failure in (*logged, *entry.failures):
        wording = _wording_of(failure, counts)
        if wording:
            found[tuple(wording.pairs)] = wording
    return list(found.values())


def _wording_of(failure: KnownFailure, counts: Counter[str]) -> Wording | None:
    """Reduce a message to what recurs in other people's logs, or to None if that is nothing."""
    if re.match(_SAYS_NOTHING, str(failure)):
        return None
    said = re.sub(r"'{{node (.*?)}}.*", r"'\1'", failure.message[:_LONGEST_WORDING])
    said = re.split(_DECORATION, said)[0]
    pairs = _pairs(words_of(re.sub(r"<.*?>|\[.*?\]", " ", said)))[:14]
    is_own = failure.name == "AssertionError"  # a check of the case's, and no library's
    if len(pairs) < (2 if is_own else 1):
        return None
    names = []
    for quoted in re.findall(r"(?<!\w)'(.+?)'", said):
        words = words_of(quoted.rpartition(".")[2])
        if words:
            names.append(min(words, key=lambda word: counts[word] or math.inf))
    if is_own or len(pairs) <= 2:  # everyday words, which must all be there
        names += [*" ".join(pairs).split(), *words_of(kind_of(failure.name))]
    return Wording(pairs, names)


def search(text: str, corpus: Path | None = None) -> list[Entry]:
    """Find the cases that match, best first, as `tfrepro search` finds them."""
    if not text.strip():
        raise UsageError("There is nothing to search for: give a message, an API or some words.")
    if len(text) > LONGEST_TEXT:
        raise UsageError(f"The text has over {LONGEST_TEXT} characters: give the end of the log.")
    entries = {entry.id: entry for entry in entries_of(corpus)}
    return [entries[case] for case in cached_index(list(entries.values())).rank(text)[:_MOST]]
