"""Checks of the values that a script shows."""

import re
from typing import Any, Iterator, List, Optional, Sequence, Tuple

from .findings import (
    CHANGED,
    GONE,
    IDLE,
    OPEN,
    QUOTED,
    RIGHT,
    SHOWS,
    Check,
    Finding,
    Transcript,
    error_text,
)
from .output import is_symbolic, shortened
from .quoted import FAULTS, Entry, is_as_stated

_IS_NO_RESULT = (
    r"(?i)expect|should|\binputs?\b|\b(numpy|np|ref|reference|scipy|torch)\b(?![.(])|version"
)


def numbers_of(value: Any) -> List[str]:
    return list(value.get("numbers") or Entry(value["text"]).values)


class ValueCheck(Check):
    """A check of the values that are shown `at` some places."""

    tolerance = 1e-5

    def shown_in(self, run: Transcript) -> Iterator[Tuple[Any, Any]]:
        for event in run.of_kind("shown"):
            if event["place"] in self.at:
                for value in event["values"] or [{"label": "", "words": "", "text": event["text"]}]:
                    yield event, value


class Gives(ValueCheck):
    """It gives the `wrong` values, where it should give a `right` one. All are as people write."""

    wrong: Sequence[str] = ()
    right: Sequence[str] = ()

    def judge(self, run: Transcript) -> Finding:
        for error in self.errors_in(run) if set(self.wrong) & set(FAULTS) else ():
            if re.search(r"Tensor had .*(NaN|Inf) values", error["message"]):  # check_numerics
                return Finding(SHOWS, f"it raises {error_text(error)}", at=[error["place"]])
        results = [pair for pair in self.shown_in(run) if self.is_a_result(pair[1])]
        if not results:
            return self.unless_stopped(run, Finding(IDLE))
        rights = [pair for pair in results if any(self.fits(r, *pair) for r in self.right)]
        if not self.wrong:
            return self.by_the_right_alone(results, rights)
        others = [pair for pair in results if pair not in rights]
        found = {wrong: self.having(wrong, others) for wrong in self.wrong}
        seen = [wrong for wrong in self.wrong if found[wrong]]
        # A report may give a control's value beside the wrong one, and that never goes away.
        unseen = {wrong[0] for wrong in self.wrong if not found[wrong]}
        has_a_twin = any(wrong[0] in unseen for wrong in seen if wrong[0] in "([")
        is_partial = unseen and (rights or self.witnessed or has_a_twin)
        if seen and not (is_partial and set(seen).isdisjoint(FAULTS)):
            pairs = [pair for wrong in seen for pair in found[wrong]]
            at = sorted({event["place"] for event, _ in pairs})
            return Finding(SHOWS, gives(pairs), wrong=seen, at=at)
        has_a_part = any(self.is_within(r, value) for r in self.right for _, value in results)
        if (rights or has_a_part) and (self.witnessed or not seen):
            return Finding(RIGHT, gives(rights or results), is_asked_for=bool(rights))
        are_numbers = all("numbers" in value for _, value in results)
        is_cured = self.role == QUOTED and not self.right and set(self.wrong) <= set(FAULTS)
        state = (
            RIGHT if is_cured and are_numbers else CHANGED if self.right and not rights else GONE
        )
        return self.unless_stopped(run, Finding(state, gives(results)))

    def having(self, wrong: str, results: List[Any]) -> List[Any]:
        """List the results that are this value, or that have it where that alone is telling."""
        whole = [pair for pair in results if self.fits(wrong, *pair)]
        has_the_right = any(self.is_within(r, value) for r in self.right for _, value in results)
        may_be_a_part = wrong in (*FAULTS, "none") or (self.right and not has_the_right)
        return whole or [p for p in results if may_be_a_part and self.is_within(wrong, p[1])]

    def by_the_right_alone(self, results: List[Any], rights: List[Any]) -> Finding:
        if len(rights) == len(results):
            return Finding(RIGHT, gives(rights), is_asked_for=True)
        rivals = [pair for pair in results if pair not in rights and self.may_be_meant(pair[1])]
        size = len(Entry(self.right[0]).values)
        rivals = [pair for pair in rivals if len(numbers_of(pair[1])) == size] or rivals
        if len(rivals) == 1 and not rights:
            (event, value), told = rivals[0], f"{gives(rivals)}, and not {self.right[0]}"
            return Finding(SHOWS, told, wrong=[value["text"]], at=[event["place"]])
        return Finding(GONE if rivals or rights else IDLE, gives(results))

    def is_a_result(self, value: Any) -> bool:
        is_of_a_shape = "(" in "".join([*self.wrong, *self.right])
        has_no_value = is_symbolic(value["text"]) and not is_of_a_shape
        return not (has_no_value or re.search(_IS_NO_RESULT, value["label"]))

    def fits(self, stated: str, event: Any, value: Any) -> bool:
        """Say whether a value is the stated one, by its text, numbers, shape or type."""
        quote, printed = Entry(stated), Entry(value["text"])
        if quote.quotes(printed, self.tolerance) or quote.quotes(
            Entry(event["text"]), self.tolerance
        ):
            return True
        if not quote.has_the_rows_of(printed):
            return False
        if stated.startswith("(") and quote.values == printed.shape:
            return True
        if stated.startswith("(") and value.get("shape") and event["how"] == "variable":
            return quote.values == list(map(str, value["shape"]))
        numbers = numbers_of(value)
        filled = quote.values * len(numbers) if "[" not in stated and "(" not in stated else []
        as_stated = (is_as_stated(v, numbers, self.tolerance) for v in (quote.values, filled) if v)
        return any(as_stated) or quote.values == (printed.dtype or None)

    def is_within(self, stated: str, value: Any) -> bool:
        one = Entry(stated).values
        numbers = [n.lstrip("-") if one == ["inf"] else n for n in numbers_of(value)]
        return len(one) == 1 and any(is_as_stated(one, [n], self.tolerance) for n in numbers)

    def may_be_meant(self, value: Any) -> bool:
        """Say whether a value is of the sort of the right one."""
        stated, numbers = Entry(self.right[0]).values, numbers_of(value)
        is_alike = re.sub(r"[\d.e+-]|nan|inf|none", "", stated[0]) == re.sub(
            r"[\d.e+-]|nan|inf|none", "", (numbers or ["?"])[0]
        )
        is_a_truth = {stated[0], *numbers} <= {"true", "false"}
        return is_a_truth or (is_alike and (len(stated) == len(numbers) or len(stated) > 1))


def gives(pairs: Sequence[Tuple[Any, Any]]) -> str:
    texts = dict.fromkeys(event["text"] for event, _ in pairs)
    return "it gives " + shortened(" | ".join(texts))


class IsFalse(Check):
    """The user's condition, which the recorder evaluates at the script's end, is false."""

    def judge(self, run: Transcript) -> Finding:
        answer: Optional[Any] = next(iter(run.of_kind("condition")), None)
        if answer is None:
            return self.unless_stopped(run, Finding(OPEN, "the script exits before its end"))
        condition = self.recording["condition"]
        return Finding(RIGHT) if answer["holds"] else Finding(SHOWS, f"{condition} is false")
