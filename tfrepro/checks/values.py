"""Checks of claims about what a script computes."""

import re
from typing import Any, Dict, List, Optional, Sequence, Tuple

from .arrays import rounding_in, unequal, zeros_differ
from .blocks import BlockCheck, BugShows, Inconclusive, OutputCheck
from .quoted import count_rows, is_as_stated, outline_of_line, values_in


class Announces(OutputCheck):
    """The script judges for itself, and prints one of these if the bug shows."""

    def __init__(self, *alarms: str) -> None:
        self.alarms = alarms

    def judge(self) -> None:
        for line in self.text.splitlines():
            if any(alarm in line for alarm in self.alarms):
                raise BugShows("it prints " + line.strip())


class Prints(OutputCheck):
    """It prints the `logged` lines or the `wrong` values, where it should print a `right` one."""

    def __init__(
        self,
        logged: Sequence[str] = (),
        wrong: Sequence[str] = (),
        right: Sequence[str] = (),
        part: str = "values",
        exact: bool = False,
    ) -> None:
        self.logged, self.wrong, self.right, self.part = logged, wrong, right, part
        self.tolerance = 0 if exact else 1e-5
        self.results: List[str] = []

    def print(self, *values: Any, **how: Any) -> None:
        """Print something that TensorFlow has computed."""
        self.results.append(" ".join(map(str, values)))
        print(*values, **how)

    def has_logged(self) -> bool:
        """Say whether the report's lines were printed, in their order."""
        wanted = list(filter(None, map(outline_of_line, self.logged)))
        later = map(outline_of_line, self.text.splitlines())
        for line in wanted:
            if not any(is_as_stated(line, seen, self.tolerance) for seen in later):
                return False
        return bool(wanted)

    def matches(self, result: str, value: str, *, whole: bool) -> bool:
        """Say whether a result is the value, or with less than `whole` has it."""
        stated, seen = values_in(value, self.part), values_in(result, self.part)
        if is_as_stated(stated, seen, self.tolerance):
            rows = count_rows(value), count_rows(result)
            if all(rows) and rows[0] != rows[1]:
                raise Inconclusive(f"it prints the values of {value}, but in another shape")
            return True
        if not whole:
            pieces = (seen[start : start + len(stated)] for start in range(len(seen)))
            return any(is_as_stated(stated, piece, self.tolerance) for piece in pieces)
        fills_it = len(stated) == 1 and self.part != "shape"
        return fills_it and is_as_stated(stated * len(seen), seen, self.tolerance)

    def shows(self, value: str, *, whole: bool) -> bool:
        return any(self.matches(result, value, whole=whole) for result in self.results)

    def is_right(self, result: str) -> bool:
        return any(self.matches(result, value, whole=self.part == "shape") for value in self.right)

    def judge(self) -> None:
        printed = self.results or re.findall(r"loss: \S+", self.text)  # as Keras prints it
        self.results = [result for result in printed if values_in(result, self.part)]
        said = "it prints " + " ".join(" | ".join(printed or [self.text]).split())[-250:]
        if self.has_logged():
            raise BugShows(said)
        is_symbolic = self.part == "values" and 'Tensor("' in said
        if is_symbolic or not (self.results or (self.logged and self.text.strip())):
            raise Inconclusive(f"{said}, which has no value to check")
        right = " or ".join(self.right)
        if self.logged or self.wrong:
            self.judge_by_the_wrong_values(said, right)
        elif not any(map(self.is_right, self.results)):
            raise BugShows(f"{said}, and not {right}")
        elif not all(map(self.is_right, self.results)):
            raise Inconclusive(f"{said}, of which only a part is {right}")

    def judge_by_the_wrong_values(self, said: str, right: str) -> None:
        if self.wrong and all(self.shows(value, whole=True) for value in self.wrong):
            raise BugShows(said)
        remains = False
        if self.wrong and self.part != "shape":
            if all(self.shows(value, whole=False) for value in self.wrong):
                # A 0 or a 1 may be among the right values too.
                if any(set(values_in(value)) - {"0", "1", "0.0", "1.0"} for value in self.wrong):
                    raise BugShows(said)
                if right and not any(map(self.is_right, self.results)):
                    raise BugShows(f"{said}, and not {right}")
                remains = True
            faults = {"nan", "inf", "-inf", "none", "0"}.intersection(self.wrong)
            remains = remains or any(self.shows(fault, whole=fault == "0") for fault in faults)
        is_settled = any(map(self.is_right, self.results)) if right else not remains
        if not is_settled:
            raise Inconclusive(f"{said}, which is neither what is reported nor what is expected")


class Agree(BlockCheck):
    """The sides of each group have the same values. So has a lone side, each time that it runs."""

    def __init__(self, exact: bool = False, part: str = "values") -> None:
        self.exact, self.part = exact, part
        self.groups: Dict[int, Dict[int, List[Any]]] = {}

    def side(self, group: int, side: int, value: Any) -> Any:
        """Keep a copy of a value, and hand the value on."""
        import numpy as np

        kept = getattr(value, "numpy", lambda: value)()
        if type(value).__name__ == "TensorShape":
            kept = tuple(value.as_list()) if value.ndims is not None else None
        self.groups.setdefault(group, {}).setdefault(side, []).append(np.array(kept))
        return value

    def judge(self) -> None:
        pairs: List[Tuple[Any, Any]] = []
        for sides in self.groups.values():
            first, *others = sides.values()
            for other in others:
                pairs += zip(first, other)
            if not others:
                pairs += [(first[0], later) for later in first[1:]]
        answers = [self.differ(*pair) for pair in pairs]
        for pair, differs in zip(pairs, answers):
            if differs:
                shown = [" ".join(str(side).split())[:120] for side in pair]
                raise BugShows(" against ".join(shown))
        if not pairs or None in answers:
            raise Inconclusive("the values cannot be compared, or differ by little")

    def differ(self, one: Any, other: Any) -> Optional[bool]:
        """Say whether two arrays differ, or give None if that is open."""
        if self.part != "values" and one.ndim + other.ndim > 2:
            return bool(one.shape != other.shape or one.dtype != other.dtype)
        if one.shape != other.shape:
            if self.part == "shape" or one.ndim == other.ndim:
                return True
            # The script may have meant to compare a batch with its one row.
            is_comparable = one.size == other.size
            return True if is_comparable and self.differ(one.ravel(), other.ravel()) else None
        types = f"{one.dtype} {other.dtype}"
        if "object" in types:
            return self.objects_differ(list(zip(one.ravel(), other.ravel())))
        if self.exact:
            return bool(unequal(one, other).any()) or zeros_differ(one, other)
        rounding = max(1e-4, rounding_in(types))  # a float64 may have been computed in float32
        if not unequal(one, other, of_each=rounding).any():
            return False
        return True if unequal(one, other, of_largest=rounding).any() else None

    def objects_differ(self, pairs: List[Tuple[Any, Any]]) -> Optional[bool]:
        import numpy as np

        if self.part == "shape" and pairs and None in pairs[0]:
            pairs = pairs[1:]  # a batch of any size
        unlike = [pair for pair in pairs if str(pair[0]) != str(pair[1])]
        for pair in unlike:
            if not all(isinstance(side, (int, bytes, str, np.integer)) for side in pair):
                return None
        return bool(unlike)
