"""Checks of the text that a script writes, against what a report quotes of it."""

import re
from typing import Any, List, Optional, Sequence, Tuple

from .findings import (
    CHANGED,
    GONE,
    IDLE,
    OPEN,
    RIGHT,
    SHOWS,
    Check,
    Finding,
    Transcript,
)
from .quoted import FAULTS, Entry, entries_in, is_a_slip, is_as_stated

VARIES = r"(?i)version|^\W*(tf|tensorflow|keras|numpy|python)?\W*v?\d\.\d+\.\d+\S*( \d\S*)?$"
_MOST_PRINTED = 2000  # entries, of the start and of the end


def shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 200 else f"{text[:197]}..."


def told(entries: Sequence[Entry]) -> str:
    return "it prints " + (shortened(" | ".join(entry.text for entry in entries)) or "nothing")


def is_symbolic(text: str) -> bool:
    """Say whether a text is of a graph's tensor, which has no value."""
    return 'Tensor("' in text


def has_a_fault(entries: Sequence[Entry]) -> bool:
    return any(value in FAULTS for entry in entries for value in entry.values)


class Prints(Check):
    """It prints the `logged` blocks of lines, where it should print the `right` ones."""

    reads = 1
    logged: Sequence[str] = ()
    right: Sequence[str] = ()
    literals: Sequence[str] = ()  # those of the logged lines that stand in the script as text
    is_random = False  # so that of its decimals only NaN and infinity mean anything
    to_the_end = False  # a quote that stops short may be of a run that hung or crashed
    tolerance = 1e-5

    def judge(self, run: Transcript) -> Finding:
        printed = self.printed_in(run)
        matched, missed = self.compare(self.logged, printed)
        if matched and not missed:
            drawn = [q for block in self.logged for q in entries_in(block) if self.is_drawn(q)]
            if drawn and not any(map(self.is_drawn, matched)) and not has_a_fault(matched):
                return Finding(IDLE)  # the complaint may be about what cannot be compared
            if self.to_the_end and printed[-1] not in matched:
                return Finding(IDLE)
            return self.showing([entry for entry in printed if entry in matched], run)
        agreed, unlike = self.compare(self.right, printed)
        others = [seen for _, seen in missed + unlike if seen]
        if agreed and not unlike:
            return Finding(RIGHT, told(agreed), is_asked_for=True)
        if not self.logged:
            return self.showing(others, run) if others else Finding(IDLE)
        if len(self.logged) > 1 and others and all(seen in matched for seen in others):
            state = OPEN  # it prints one block, and the other may be of another script or release
        elif others:
            state = self.state_of(missed, is_not_right=bool(unlike))
        elif any(quote.text in self.literals for quote, _ in missed):
            state = GONE  # the script has taken another branch
        elif missed or self.witnessed:
            state = CHANGED
        elif any(entry.has_values for block in self.logged for entry in entries_in(block)):
            state = IDLE
        else:
            return Finding(IDLE)  # it is no output of this script
        return self.unless_stopped(run, Finding(state, told(others or printed)))

    def showing(self, entries: List[Entry], run: Transcript) -> Finding:
        texts = [entry.text for entry in entries]
        shown = (event for event in run.of_kind("shown") if self.counts(event))
        at = {event["place"] for event in shown if any(text in event["text"] for text in texts)}
        return Finding(SHOWS, told(entries), logged=["\n".join(texts)], at=sorted(at))

    def state_of(self, missed: List[Tuple[Entry, Any]], is_not_right: bool) -> str:
        """Tell other values from mere rounding, and from another `repr`."""
        for quote, seen in missed:
            if seen is None:
                continue
            faults = [value for value in quote.values if value in FAULTS]
            if faults and self.witnessed and set(faults) <= set(seen.values):
                return OPEN
            is_rounded = self.tolerance and is_as_stated(quote.values, seen.values, 1e-3)
            is_respelt = quote.label != seen.label and re.search(r"<[\w.]+[ :]|Tensor\(", seen.text)
            is_respelt = is_respelt or is_symbolic(quote.text) != is_symbolic(seen.text)
            if not ((is_rounded and quote.values != seen.values) or is_respelt or is_not_right):
                return GONE
        return CHANGED

    def counts(self, event: Any) -> bool:
        return event["how"] != "variable" or event["place"] in self.at

    def printed_in(self, run: Transcript) -> List[Entry]:
        """List what was shown, and then what else was written, such as by a traced function."""
        shown = list(filter(self.counts, run.of_kind("shown")))
        known = {line.strip() for event in shown for line in event["text"].splitlines()}
        lines = run.stdout.splitlines()
        lines = lines[:_MOST_PRINTED] + lines[_MOST_PRINTED:][-_MOST_PRINTED:]
        texts = [event["text"] for event in shown if event["how"] != "banner"]
        texts.append("\n".join(line for line in lines if line.strip() not in known))
        banners = "\n".join(event["text"] for event in shown if event["how"] == "banner")
        self.banners = [entry.text for entry in entries_in(banners)]
        entries = [entry for text in texts for entry in entries_in(text)]
        return [entry for entry in entries if not re.search(VARIES, entry.text)]

    def compare(self, blocks: Sequence[str], printed: List[Entry]) -> Tuple[List[Entry], List[Any]]:
        """Give the printed lines that are quoted, and each other quote with what stands for it."""
        matched: List[Entry] = []
        missed = []
        for block in blocks:
            quotes = [quote for quote in entries_in(block) if quote.text not in self.banners]
            found = self.positions_of(quotes, printed)
            matched += [printed[number] for number in found if number is not None]
            for position, quote in enumerate(quotes):
                if found[position] is not None or (
                    self.is_drawn(quote) and not has_a_fault([quote])
                ):
                    continue
                is_last = position == len(quotes) - 1 > 1 and not quote.has_values
                if is_last and any(entry.text.startswith(quote.text) for entry in printed):
                    continue  # the paste is cut off
                first = max([-1, *(n for n in found[:position] if n is not None)]) + 1
                last = min([len(printed), *(n for n in found[position:] if n is not None)])
                between = printed[first:last]
                twins = [entry for entry in between + printed if quote.has_the_label_of(entry)]
                is_amid_a_match = between and any(number is not None for number in found)
                if twins or is_amid_a_match or quote.text in self.literals or self.witnessed:
                    missed.append((quote, next(iter(twins + between), None)))
        return matched, missed

    def positions_of(self, quotes: List[Entry], printed: List[Entry]) -> List[Optional[int]]:
        """Find each quote after the one before. Where its label is printed, it must be there."""
        found: List[Optional[int]] = []
        start = 0
        for quote in quotes:
            later = list(range(start, len(printed)))
            if quote.label and any(map(quote.has_the_label_of, printed)):
                later = [number for number in later if quote.has_the_label_of(printed[number])]
            number = next((n for n in later if self.is_quote(quote, printed[n])), None)
            found.append(number)
            start = start if number is None else number + 1
        return found

    def is_drawn(self, entry: Entry) -> bool:
        return self.is_random and any(re.search(r"\.\d{3}", value) for value in entry.values)

    def is_quote(self, quote: Entry, printed: Entry) -> bool:
        if quote.quotes(printed, self.tolerance):
            return True
        if not quote.has_the_label_of(printed):
            return False
        if self.is_drawn(quote):
            faults = [[v for v in entry.values if v in FAULTS] for entry in (quote, printed)]
            return bool(faults[0]) and set(faults[0]) == set(faults[1])
        may_slip = self.tolerance and not (self.witnessed or self.right)
        return bool(may_slip) and is_a_slip(quote.values, printed.values)


class Announces(Check):
    """The script judges for itself, and prints one of the `alarms` if the bug shows."""

    alarms: Sequence[str] = ()

    def judge(self, run: Transcript) -> Finding:
        for event in run.of_kind("shown"):
            if any(alarm in event["text"] for alarm in self.alarms):
                return Finding(SHOWS, f"it prints {shortened(event['text'])}")
        return self.unless_stopped(run, Finding(RIGHT, "its own checks pass"))


class Logs(Check):
    """It logs a line that has the `pattern`."""

    reads = 2
    pattern = ""

    def judge(self, run: Transcript) -> Finding:
        for line in run.stderr.splitlines():
            if re.search(self.pattern, line[:2000]):
                return Finding(SHOWS, f"it logs {shortened(line.rpartition('] ')[2])}")
        return self.unless_stopped(run, Finding(GONE, "it does not log that line"))
