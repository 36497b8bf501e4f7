"""Lets a test of one's own run a drawn program, and judge the answer as a campaign would."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tfrepro.errors import UsageError
from tfrepro.fuzz.bench import Computed
from tfrepro.fuzz.oracles import Oracle
from tfrepro.fuzz.program import Program
from tfrepro.fuzz.render import render
from tfrepro.fuzz.scripts import IMPORTS
from tfrepro.fuzz.setups import Dialect, Execution, checked_modes


def source_of(program: Program, mode: str = "function") -> str:
    """Write the program for TensorFlow 2. It leaves a list of arrays in `found`."""
    checked_modes([mode])
    code = render(program, Execution(mode), Dialect())
    return f"{IMPORTS}\n{code.prepare}\nfound = {code.step}\n"


def check_outputs(
    program: Program, found: Sequence[ArrayLike], witness: Sequence[ArrayLike] = ()
) -> None:
    """Raise `AssertionError` unless these are right, within what rounding can explain.

    Unless `program.has_reference`, values are judged only by a `witness`: another mode's outputs.
    """
    __tracebackhide__ = True
    oracle = Oracle(program, Computed([np.asarray(output) for output in witness]))
    if len(found) != len(oracle.expected):
        raise UsageError(f"{program} has {len(oracle.expected)} outputs: pass all of `found`.")
    if fault := oracle.fault_in(Computed([np.asarray(output) for output in found])):
        raise AssertionError(fault.text)
