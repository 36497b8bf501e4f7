"""The checks that go into a report's script. Each script gets a copy of the one that it needs.

They run on Python 3.6, with nothing of tfrepro. Imports are local, since a script may use a name
such as `re` or `time` for something else.
"""

from typing import Any, Dict, List, Optional, Sequence, Tuple


class BugShows(AssertionError):
    """What the report describes has happened."""


class Inconclusive(SystemExit):
    """The run shows neither the bug nor the right behaviour. 125 makes `git bisect` skip."""

    def __init__(self, reason: str) -> None:
        super().__init__(125)
        self.reason = reason
        print("Inconclusive:", reason)

    def __str__(self) -> str:
        return self.reason


class Check:
    """Judges the block that it surrounds, once that has run."""

    def __enter__(self) -> Any:
        return self

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        if error is None or (kind is SystemExit and not error.code):
            self.judge()
        return None

    def judge(self) -> None:
        raise NotImplementedError


def is_refusal(error: BaseException, asked: Sequence[str] = ()) -> bool:
    """Whether the library turned its input down, and nothing was missing for it to try."""
    import re

    usual = "Value Type Index Overflow InvalidArgument OutOfRange FailedPrecondition Internal"
    wanted = asked or [name + "Error" for name in usual.split()]
    lack = r"(keyword|positional) argument|multiple values|No such file"
    lack += r"|\bdevice\b(?![:_])|[Ee]ager (?:exec|mode)"
    is_wanted = any(kind.__name__ in wanted for kind in type(error).__mro__)
    return is_wanted and not re.search(lack, str(error).partition("\n\n")[0])


class MayRefuse(Check):
    """An ordinary exception is right. A crash ends the process, and so needs no check."""

    def __init__(self, *asked: str, seconds: int = 0) -> None:
        self.asked, self.seconds = asked, seconds
        self.errors: List[BaseException] = []
        self.goes_on()

    def goes_on(self) -> None:
        """SIGALRM ends a hang, even one inside a kernel."""
        import signal

        signal.alarm(self.seconds)

    def caught(self) -> None:
        import sys

        self.errors += filter(None, sys.exc_info()[1:2])

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        if error is not None and not is_refusal(error, self.asked):
            return super().__exit__(kind, error, trace)
        if error is not None:
            print(f"Raised {kind.__name__}: {error}")
            self.errors.append(error)
        self.judge()
        return True

    def judge(self) -> None:
        for error in self.errors:
            if not is_refusal(error, self.asked):
                raise Inconclusive(f"the script caught {type(error).__name__}: {error}")


class ShouldRaise(MayRefuse):
    """To run through is the bug. `contrast` is an error that the report shows beside the bug."""

    def __init__(self, *asked: str, contrast: str = "") -> None:
        super().__init__(*asked)
        self.contrast, self.is_accepted = contrast, False

    def ran_through(self, result: Any = None) -> Any:
        self.is_accepted = True
        return result

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        if self.is_accepted:
            raise BugShows("it ran through, and raised no " + " or ".join(self.asked or ["error"]))
        return super().__exit__(kind, error, trace)

    def judge(self) -> None:
        import re

        super().judge()
        seen = [f"{type(error).__name__}: {error}" for error in self.errors]
        if not seen:
            raise Inconclusive("the line that should raise did not run")
        if self.contrast and any(re.search(self.contrast, each) for each in seen):
            raise Inconclusive("it raises what the report shows, but maybe only for contrast")


class FareAlike(ShouldRaise):
    """Of the script's two cases, both run through or both are refused."""

    def __init__(self, reported: str) -> None:
        super().__init__()
        self.reported = reported

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        return Check.__exit__(self, kind, error, trace)

    def judge(self) -> None:
        import re

        for error in self.errors:
            seen = f"{type(error).__name__}: {error}"
            is_reported = re.search(self.reported, seen) if self.reported else is_refusal(error)
            if self.is_accepted and is_reported:
                raise BugShows(f"one case runs through, and the other raises {seen}")
            if self.is_accepted or not is_refusal(error):
                raise Inconclusive(f"the script caught another error: {seen}")


class Raises(Check):
    """The reported error is the bug, even if the script catches it."""

    def __init__(self, pattern: str) -> None:
        self.pattern, self.other = pattern, ""

    def caught(self) -> None:
        import re
        import sys

        error: Any = sys.exc_info()[1]
        seen = f"{type(error).__name__}: {error}"
        if re.search(self.pattern, seen):
            raise error
        self.other = seen

    def judge(self) -> None:
        if self.other:
            raise Inconclusive(f"the script caught another error: {self.other}")


class Listening(Check):
    """Keeps what the block prints."""

    def __enter__(self) -> Any:
        import sys

        self.text, self.stdout, sys.stdout = "", sys.stdout, self
        return self

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        import sys

        sys.stdout = self.stdout
        return super().__exit__(kind, error, trace)

    def write(self, text: str) -> int:
        self.text += text
        return self.stdout.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["stdout"], name)


class Announces(Listening):
    """The script judges for itself, and prints one of these if the bug shows."""

    def __init__(self, *alarms: str) -> None:
        self.alarms = alarms

    def judge(self) -> None:
        for line in self.text.splitlines():
            if any(alarm in line for alarm in self.alarms):
                raise BugShows("it prints " + line.strip())


class Retraces(Check):
    """TensorFlow's own warning of frequent tracing is the bug."""

    def __enter__(self) -> Any:
        import logging

        self.has_warned = False
        logging.getLogger("tensorflow").addFilter(self.hear)
        return self

    def hear(self, record: Any) -> bool:
        self.has_warned |= "triggered tf.function retracing" in record.getMessage()
        return True

    def judge(self) -> None:
        if self.has_warned:
            raise BugShows("TensorFlow warns that it triggered tf.function retracing")


def tokens_of(text: str) -> List[str]:
    """Split text into words and numbers. How they are spaced and bracketed is of no account."""
    import re

    text = re.sub(r"\b(?:np|numpy)\.\w+\(|(?<=True)_|(?<=False)_", "", text.lower())
    return re.findall(r"-?inf\b|[a-z_]\w*|-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", text)


def is_value(token: str) -> bool:
    words = ("nan", "inf", "none", "true", "false", "unknown")
    return token[0] in "-.0123456789" or token in words


def is_same(stated: str, seen: str, tolerance: float) -> bool:
    """Compare numbers to the digits that were stated. With no tolerance, -0 is not 0."""
    try:
        wanted, found = float(stated), float(seen)
    except ValueError:
        return stated == seen
    if not tolerance or stated in ("nan", "inf", "-inf"):
        return repr(wanted) == repr(found)
    digits, _, exponent = stated.partition("e")
    decimals = len(digits.partition(".")[2])
    is_rounded = len(digits.strip("-.0").replace(".", "")) > 1 and decimals
    rounding = 0.51 * 10.0 ** min(300, int(exponent or 0) - decimals) if is_rounded else 0
    is_whole = stated.lstrip("-").isdigit() and seen.lstrip("-").isdigit()
    return abs(found - wanted) <= (0 if is_whole else max(rounding, tolerance * abs(wanted)))


def are_same(stated: Sequence[str], seen: Sequence[str], tolerance: float) -> bool:
    return len(stated) == len(seen) and all(is_same(*pair, tolerance) for pair in zip(stated, seen))


def values_in(text: str, part: str = "values") -> List[str]:
    """Take the values, the shape or the type from what was printed, without its label."""
    import re

    if part == "type":
        return re.findall(r"\b(?:b?float|u?int|complex)\d+|\bbool\b|\bstring\b", text)[-1:]
    shapes = re.findall(r"shape=(\(.*?\)|None|<unknown>)", text)
    if part == "shape" and shapes:
        text = shapes[-1]
    text = re.sub(r"shape=\(.*?\)|dtype=\w+|\bid=\d+|Variable '\S*'|Dimension", "", text)
    text = re.sub(r"<unknown>|\?", "None", text) if part == "shape" else text
    pieces = [list(filter(is_value, tokens_of(piece))) for piece in re.split("[:=]|->", text)]
    return next(filter(None, reversed(pieces)), [])


class Prints(Listening):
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

    def holds(self, value: str, *, whole: bool) -> List[bool]:
        """Say for each result whether it is the value, or with less than `whole` has it."""
        stated, answers = values_in(value, self.part), []
        for seen in filter(None, (values_in(each, self.part) for each in self.results)):
            if whole:
                repeated = (
                    stated * len(seen) if len(stated) == 1 and self.part != "shape" else stated
                )
                answers.append(are_same(repeated, seen, self.tolerance))
            else:
                pieces = (seen[start : start + len(stated)] for start in range(len(seen)))
                answers.append(any(are_same(stated, each, self.tolerance) for each in pieces))
        return answers

    def judge(self) -> None:
        import re

        self.results = self.results or re.findall(r"loss: \S+", self.text)  # as Keras prints it
        said = "it prints " + " ".join(" | ".join(self.results or [self.text]).split())[-250:]
        lines = [tokens_of(line) for line in self.text.splitlines()]
        later = iter(lines)
        logged = list(map(tokens_of, self.logged))
        if logged and all(any(are_same(a, b, self.tolerance) for b in later) for a in logged):
            raise BugShows(said)
        has_values = any(values_in(each, self.part) for each in self.results)
        is_symbolic = self.part == "values" and 'Tensor("' in said
        if is_symbolic or not (has_values or (logged and self.text.strip())):
            raise Inconclusive(f"{said}, which has no value to check")
        is_wrong, may_be_wrong = (
            bool(self.wrong) and all(any(self.holds(each, whole=whole)) for each in self.wrong)
            for whole in (True, False)
        )
        is_shape = self.part == "shape"
        is_right = list(map(any, zip(*(self.holds(each, whole=is_shape) for each in self.right))))
        right = " or ".join(self.right)
        is_telling = any(set(values_in(each)) - {"0", "1", "0.0", "1.0"} for each in self.wrong)
        if is_wrong or (may_be_wrong and not is_shape and is_telling):
            raise BugShows(said)
        if may_be_wrong and not is_shape and right and not any(is_right):
            raise BugShows(f"{said}, and not {right}")
        if logged or self.wrong:
            faults = (each for each in self.wrong if each in ("nan", "inf", "-inf", "none", "0"))
            has_a_fault = any(any(self.holds(each, whole=each == "0")) for each in faults)
            is_gone = is_shape or not (may_be_wrong or has_a_fault)
            if not (any(is_right) if self.right else is_gone):
                raise Inconclusive(
                    f"{said}, which is neither what is reported nor what is expected"
                )
        elif not any(is_right):
            raise BugShows(f"{said}, and not {right}")
        elif not all(is_right):
            raise Inconclusive(f"{said}, of which only a part is {right}")


class Agree(Check):
    """The sides of each group have the same values. So has a lone side, each time that it runs."""

    def __init__(self, exact: bool = False, part: str = "values") -> None:
        self.exact, self.part = exact, part
        self.groups: Dict[int, Dict[int, List[Any]]] = {}

    def side(self, group: int, side: int, value: Any) -> Any:
        import numpy as np

        kept = getattr(value, "numpy", lambda: value)()
        if type(value).__name__ == "TensorShape":
            kept = tuple(value.as_list()) if value.ndims is not None else None
        self.groups.setdefault(group, {}).setdefault(side, []).append(np.array(kept))
        return value

    def judge(self) -> None:
        pairs: List[Tuple[Any, Any]] = []
        for first, *others in (sides.values() for sides in self.groups.values()):
            pairs += [pair for other in others for pair in zip(first, other)]
            pairs += [] if others else [(first[0], later) for later in first[1:]]
        answers = [self.differ(*pair) for pair in pairs]
        for pair, differs in zip(pairs, answers):
            if differs:
                shown = (" ".join(str(each).split())[:120] for each in pair)
                raise BugShows("{} against {}".format(*shown))
        if not pairs or None in answers:
            raise Inconclusive("the values cannot be compared, or differ by little")

    def differ(self, one: Any, other: Any) -> Optional[bool]:
        import numpy as np

        if self.part != "values" and one.ndim + other.ndim > 2:
            one, other = (np.array([*each.shape, each.dtype.name]) for each in (one, other))
        if one.shape != other.shape and one.size != other.size:
            return True if self.part == "shape" or one.ndim == other.ndim else None
        types = f"{one.dtype} {other.dtype}"
        one, other = one.ravel(), other.ravel()
        if "object" in types:
            is_a_batch = self.part == "shape" and None in [*one[:1], *other[:1]]  # of any size
            unlike = [(a, b) for a, b in list(zip(one, other))[is_a_batch:] if str(a) != str(b)]
            is_plain = all(
                isinstance(each, (int, bytes, str, np.integer)) for pair in unlike for each in pair
            )
            return bool(unlike) if is_plain else None
        if "float" not in types and "complex" not in types:
            return bool((one != other).any())
        one, other = (each.astype("complex128").view("float64") for each in (one, other))
        if self.exact:
            return list(map(repr, one)) != list(map(repr, other))
        rounding = 0.03 if "float16" in types else 1e-4
        scale = np.abs([0, *other[np.isfinite(other)]]).max()
        if np.allclose(one, other, rounding, 0, equal_nan=True):
            return False
        return None if np.allclose(one, other, 0, rounding * scale, equal_nan=True) else True


class NotSlower(Listening):
    """Of the script's own timings, the `slow` one takes at most `factor` times the `fast` one.

    Each is named by its place, or by words of its code or of the line that it is printed in.
    """

    def __init__(self, factor: float, slow: Any = "", fast: Any = "") -> None:
        self.factor, self.slow, self.fast = factor, slow, fast
        self.timings: List[Tuple[str, int, float]] = []

    def took(self, code: str, seconds: Any) -> Any:
        number = min(seconds) if isinstance(seconds, list) else seconds
        number = getattr(number, "total_seconds", lambda: number)()
        self.timings.append((code, len(self.text), float(number)))
        return seconds

    def time(self, code: str, step: Any) -> Any:
        import timeit

        result = step()
        count, seconds = timeit.Timer(step).autorange()
        self.took(code, seconds / count)
        return result

    def judge(self) -> None:
        import statistics

        groups: Dict[Tuple[Any, ...], List[float]] = {}
        starts = [start for _, start, _ in self.timings]
        for number, (code, start, seconds) in enumerate(self.timings):
            lines = self.text[self.text.rfind("\n", 0, start) + 1 :].splitlines()
            line = lines[number - starts.index(start) :][:1]  # timings may be printed together
            label = [word for word in tokens_of("".join(line)) if not is_value(word)]
            key = (code, " ".join(label), number if len(starts) <= 4 else 0)
            groups.setdefault(key, []).append(seconds)
        if len(groups) < 2:
            raise Inconclusive("the script has one timing, and nothing to compare it with")
        seconds_of = [statistics.median(each) for each in groups.values()]
        slow, fast = self.sides([(label, code) for code, label, _ in groups], seconds_of)
        ratio = slow / max(fast, 1e-9)
        if ratio > self.factor:
            raise BugShows(
                f"{slow:.3g} s against {fast:.3g} s: {ratio:.2f} times, bound {self.factor}"
            )

    def sides(self, names: List[Tuple[str, str]], seconds: List[float]) -> Tuple[float, float]:
        if isinstance(self.slow, int) and max(self.slow, self.fast) < len(seconds):
            return seconds[self.slow], seconds[self.fast]
        slow, fast = (set(str(each).split()) for each in (self.slow, self.fast))
        for texts in zip(*names):
            words = [set(tokens_of(text.replace("_", " "))) for text in texts]
            scores = [len(each & slow) - len(each & fast) for each in words]
            if max(scores) > min(scores):
                return (
                    max(s for s, score in zip(seconds, scores) if score == max(scores)),
                    min(s for s, score in zip(seconds, scores) if score == min(scores)),
                )
        if self.factor < max(seconds) / max(min(seconds), 1e-9) < 2 * self.factor:
            raise Inconclusive("the timings differ a little, and it is not said which is slow")
        return max(seconds), min(seconds)


class Steady(Check):
    """Memory, or the time of a step, does not keep growing. The loop is ended after `seconds`."""

    class Enough(BaseException):
        pass

    def __init__(self, quantity: str, seconds: float = 7) -> None:
        self.quantity, self.seconds = quantity, seconds
        self.readings: List[Tuple[int, float]] = []
        self.steps, self.is_cut = 0, False

    def step(self) -> None:
        import time

        if not self.steps:
            self.started = self.due = time.monotonic()
        self.steps += 1
        if time.monotonic() >= self.due or self.steps < 30:
            reading = time.process_time() if self.quantity == "time" else self.memory()
            self.readings.append((self.steps, reading))
            self.due = time.monotonic() + 0.02
        spent = (time.monotonic() - self.started) / (1 if self.steps > 16 else 5)
        is_plain = self.readings[-1][1] - self.readings[len(self.readings) // 2][1] > 1e8
        if spent > self.seconds or (is_plain and spent > 2):
            raise self.Enough

    def memory(self) -> int:
        """Neither what the allocator keeps is a leak, nor a library's pages."""
        import ctypes
        import gc
        import os
        import time

        if time.monotonic() > vars(self).get("collect_at", 0):
            started = time.monotonic()
            gc.collect()
            self.collect_at = time.monotonic() + 3 * (time.monotonic() - started)
        ctypes.CDLL(None).malloc_trim(0)
        with open("/proc/self/statm") as statm:
            resident, file_backed = map(int, statm.read().split()[1:3])
        return (resident - file_backed) * os.sysconf("SC_PAGE_SIZE")

    def __exit__(self, kind: Any, error: Any, trace: Any) -> Optional[bool]:
        if kind is not self.Enough:
            return super().__exit__(kind, error, trace)
        self.is_cut = True
        self.judge()
        return True

    def judge(self) -> None:
        """The first fifth is a warm-up. A step of growth must lead from each fifth to the next."""
        import statistics

        series = self.readings
        if self.quantity == "time":
            series = [(m, (b - a) / (m - n)) for (n, a), (m, b) in zip(series, series[1:])]
        last = max([step for step, _ in series] + [1])
        fifths = [[y for x, y in series if k < 5 * x / last <= k + 1] for k in range(5)]
        if not all(fifths):
            raise Inconclusive(f"{self.steps} steps are too few to tell growth from a warm-up")
        levels = [statistics.median(each) for each in fifths]
        rises = [b - a for a, b in zip(levels[1:], levels[2:])]
        if self.quantity == "time":
            said = f"a step takes {levels[1]:.3g} s at first, and {levels[4]:.3g} s"
            grows, is_flat = levels[4] > 1.4 * levels[1], levels[4] < 1.1 * levels[1]
        else:
            said = f"memory goes from {levels[1] / 1e6:.1f} MB to {levels[4] / 1e6:.1f} MB"
            grows, is_flat = sum(rises) > 1e6, sum(rises[1:]) < 2e5
        if grows and min(rises) > 0.1 * sum(rises):
            raise BugShows(f"{said} within {self.steps} steps")
        if not is_flat or (self.is_cut and self.steps < 200):
            raise Inconclusive(f"{said} within {self.steps} steps, which does not settle it")
