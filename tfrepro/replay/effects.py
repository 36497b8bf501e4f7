"""Which steps may change what a later one finds, though it does not name them."""

import functools
from collections.abc import Iterable

from tfrepro.replay.record import PROGRAM, Record, Step

LOOP = 64  # runs of a site from which on it is taken for a loop over batches
_READ_BY_THE_LIBRARY = ("state_size", "output_size")  # though no base class has them


class Effects:
    """The steps of a record that are made for their effect, and the objects that they touch."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._behind: dict[int, frozenset[int]] = {}
        for number in sorted(record.steps):  # so that a long chain needs no recursion
            self._behind[number] = self._objects_in(record.steps[number])

    def objects_behind(self, number: int) -> frozenset[int]:
        """Give the objects with a state that a step's result is, holds, or is a part of."""
        return self._behind.get(number, frozenset())

    def _objects_in(self, step: Step) -> frozenset[int]:
        kind = step.seen.kind if step.seen else None
        if kind == "input":  # it leads to the layers of any model that is made of it
            return self._behind_all(step.refs)
        if step.kind == "function" or kind not in (None, "variable"):
            return frozenset()
        if step.literal:
            return frozenset({step.id} if step.literal.startswith("[") else ())
        return self._behind_all(step.refs) | {step.id, step.of_class} - {0}

    def _behind_all(self, numbers: Iterable[int]) -> frozenset[int]:
        return frozenset().union(*map(self.objects_behind, numbers))

    def touched_by(self, step: Step) -> frozenset[int]:
        """Give the objects that a step may change. A global setting has none."""
        if step.kind == "call" and step.is_library:
            return self._behind_all(step.refs)
        return self._behind_all(step.refs[:1])

    def is_a_setting(self, step: Step) -> bool:
        receiver = self._record.steps[step.refs[0]] if step.refs else None
        if receiver and (receiver.code or "").endswith("get_custom_objects()"):
            return True  # Keras's registry
        uses_tensors = any(self._record.steps[ref].seen for ref in step.refs)
        return step.is_library and not (self.touched_by(step) or uses_tensors)

    def candidates(self, *, is_generous: bool, is_seeded: bool = True) -> frozenset[int]:
        """Choose those that are likely to matter, or if `is_generous`, all that could."""
        latest = {}
        chosen = set()
        for step in self._record.steps.values():
            if not self._has_an_effect(step, is_generous):
                continue
            if not is_seeded and "seed(" in (step.code or ""):
                continue
            if step.runs > LOOP and step.scope == PROGRAM and not is_generous:
                latest[step.site] = step.id
            else:
                chosen.add(step.id)
        return frozenset({*chosen, *latest.values()})

    def _has_an_effect(self, step: Step, is_generous: bool) -> bool:
        if step.error or step.is_shown or not step.code:
            return False
        if step.kind == "with":
            return True
        if step.kind == "store":
            is_read = any(f".{name} =" in step.code for name in _READ_BY_THE_LIBRARY)
            return is_generous or is_read or not step.is_own_attribute
        if step.kind != "call":
            return False
        if not step.is_library:
            return step.code.startswith("_v")  # a method, such as a configuration's `update`
        is_about_a_class = any(self._record.steps[ref].kind == "class" for ref in step.refs)
        is_a_decorator = is_about_a_class and len(step.refs) <= 2 and not step.callbacks
        adds_a_weight = bool(step.scope and step.seen and step.seen.kind == "variable")
        is_likely = step.is_discarded or is_a_decorator or adds_a_weight
        return is_likely or (is_generous and bool(self.touched_by(step)))

    def blocks(self) -> frozenset[int]:
        """Choose only what surrounds other steps, and what sets up an object of the project's."""
        return frozenset(
            step.id
            for step in self._record.steps.values()
            if not step.error and (step.kind == "with" or (step.code or "").startswith("_super("))
        )


@functools.lru_cache(maxsize=2)
def effects_in(record: Record) -> Effects:
    return Effects(record)
