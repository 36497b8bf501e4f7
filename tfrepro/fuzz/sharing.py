"""Which programs share a tf.function, so that its fixed cost is paid once for all of them.

Each keeps its own arguments, variables and outputs, so only equal constants can join two of them.
"""

from collections.abc import Hashable

from tfrepro.fuzz.program import Program, has_control_flow
from tfrepro.fuzz.setups import Execution

GROUP_SIZE = 12  # more would save little, and one error has them all run again


def may_share(program: Program, setup: Execution) -> bool:
    """Say whether a program may share a tf.function with others.

    A branch or a loop too often makes the optimiser give up on the whole graph.
    """
    return setup.mode == "function" and not has_control_flow(program)


class Groups:
    """Sorts programs into groups in which no two have a constant input in common.

    The optimiser would merge such inputs, and then whatever is computed from them.
    """

    def __init__(self) -> None:
        self._open: list[tuple[list[Program], set[Hashable]]] = []

    def add(self, program: Program) -> list[Program]:
        """Give the group that it fills, or an empty list."""
        own = _constants(program)
        group = next((group for group in self._open if own.isdisjoint(group[1])), None)
        if group is None:
            group = [], set()
            self._open.append(group)
        members, constants = group
        members.append(program)
        constants |= own
        if len(members) < GROUP_SIZE:
            return []
        self._open.remove(group)
        return members

    def unfilled(self) -> list[list[Program]]:
        return [members for members, _ in self._open]


def _constants(program: Program) -> set[Hashable]:
    values = (given.value for given in program.inputs if given.kind == "constant")
    return {(value.dtype.name, value.shape, repr(value.tolist())) for value in values}
