"""Turns the address of a list of issues, as a browser shows it, into a request for the API."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlencode

from tfrepro.errors import UsageError
from tfrepro.intake.thread import quoted

_LIST = re.compile(
    r"(?i)(?:https?://)?(?:www\.)?github\.com/"
    r"(?P<repository>[\w-]+/(?!\.+(?:[/?#]|$))[\w.-]+?)(?:\.git)?"
    r"(?:/issues|/labels/(?P<label>[^?#]+?))?/?(?:\?(?P<query>[^#]*))?(?:#.*)?",
    re.ASCII,
)
_TERM = re.compile(r'(?:"[^"]*"|\S)+')
_NAMES_A_STATE = re.compile(r"(?i)\b(?:(?:is|state):(?:open|closed)\b|closed:|reason:)")
# What a search calls the list's parameters that take a user's name.
_PEOPLE = {"author": "creator", "assignee": "assignee", "mentions": "mentioned"}
_PARAMETERS = ("state", "labels", "milestone", "since", "sort", "direction", *_PEOPLE.values())


@dataclass(frozen=True)
class ListRequest:
    """What to ask the API for."""

    repository: str  # OWNER/REPO
    path: str  # of the first page, below the API's root
    is_a_search: bool


def is_a_list(address: str) -> bool:
    """Say whether an address is that of a GitHub repository, of its issues, or of a label."""
    return bool(_LIST.fullmatch(address.strip()))


def request_for(address: str) -> ListRequest:
    """Use the list endpoint if it can express the query, since a search ends at 1,000 issues."""
    named = _LIST.fullmatch(address.strip())
    if not named:
        raise UsageError(
            f"{quoted(address)} is no list of GitHub issues: give an address like "
            "https://github.com/OWNER/REPO/issues."
        )
    repository, given = named["repository"], dict(parse_qsl(named["query"] or ""))
    parameters = {key: given[key] for key in _PARAMETERS if key in given}
    if parameters.get("state", "open") not in ("open", "closed", "all"):
        raise UsageError(f"{quoted(given['state'])} is no state: give open, closed or all.")
    terms = _terms_of(given.get("q", ""), repository)
    if named["label"]:
        terms.append(f'label:"{unquote(named["label"])}"')
    if (listed := _as_parameters(terms, parameters)) is not None:
        query = urlencode({"state": "open"} | listed | {"per_page": "100"})
        return ListRequest(repository, f"/repos/{repository}/issues?{query}", False)
    search = _as_search(terms, parameters, repository)
    return ListRequest(repository, f"/search/issues?{urlencode(search)}", True)


def _terms_of(query: str, repository: str) -> list[str]:
    """Split a search into its terms, without those that every request implies."""
    terms = []
    for term in _TERM.findall(query):
        if re.fullmatch(r"(?i)(?:is|type):(?:pr|pull-request)", term):
            raise UsageError(f"Pull requests are no reports: take {quoted(term)} out of the query.")
        if term.lower() in ("is:issue", "type:issue", f"repo:{repository.lower()}"):
            continue
        if re.match(r"(?i)\(*(?:repo|org|user):", term):
            raise UsageError(f"A list is of one repository: take {quoted(term)} out of the query.")
        terms.append(term)
    return terms


def _as_parameters(terms: list[str], given: dict[str, str]) -> dict[str, str] | None:
    """Express a search in the list's parameters, or give None if they cannot."""
    parameters = dict(given)
    for term in terms:
        meaning = _meaning_of(term)
        if meaning is None:
            return None
        for key, value in meaning.items():
            if key == "labels" and key in parameters:
                parameters[key] += f",{value}"
            elif parameters.setdefault(key, value) != value:
                return None
    return parameters


def _meaning_of(term: str) -> dict[str, str] | None:
    key, _, value = term.partition(":")
    key, value = key.lower(), value.removeprefix('"').removesuffix('"')
    if key in ("is", "state") and value.lower() in ("open", "closed"):
        return {"state": value.lower()}
    # A comma means "or" to a search, and "and" to the list.
    if key == "label" and re.fullmatch(r'[^,"]+', value):
        return {"labels": value}
    if key in _PEOPLE and re.fullmatch(r"[\w-]+", value):
        return {_PEOPLE[key]: value}
    if key == "no" and value in ("assignee", "milestone"):
        return {value: "none"}
    order = re.fullmatch(r"(created|updated|comments)(?:-(asc|desc))?", value)
    if key == "sort" and order:
        return {"sort": order[1], "direction": order[2] or "desc"}
    return None


def _as_search(terms: list[str], parameters: dict[str, str], repository: str) -> dict[str, str]:
    if "milestone" in parameters:  # the list takes its number, and a search its name
        raise UsageError('A search takes no `milestone=`: write milestone:"NAME" in the query.')
    # By age, since the order by relevance may change between two pages.
    search = {
        "sort": parameters.get("sort", "created"),
        "order": parameters.get("direction", "desc"),
    }
    own = []
    for term in terms:
        if order := re.fullmatch(r"sort:([\w+-]+?)(?:-(asc|desc))?", term):
            search |= {"sort": order[1], "order": order[2] or "desc"}
        else:
            own.append(term)
    text = " ".join(own)
    if {"OR", "AND"} & set(own) or any(term.startswith("(") for term in own):
        text, search["advanced_search"] = f"({text})", "true"
    words = [f"repo:{repository}", "is:issue", text]
    state = parameters.get("state", "open")
    if state != "all" and not _NAMES_A_STATE.search(text):
        words.append(f"is:{state}")
    words += [f'label:"{label}"' for label in parameters.get("labels", "").split(",") if label]
    words += [f"{term}:{parameters[key]}" for term, key in _PEOPLE.items() if key in parameters]
    if "since" in parameters:
        words.append(f"updated:>={parameters['since']}")
    return {"q": " ".join(filter(None, words)), **search, "per_page": "100"}
