"""The kernel's entry, for `compile_native`."""

from ...common.jit.compile import Float32s, Int32s
from .kernel.substeps import take_substeps


def advance(ints: Int32s, reals: Float32s, work: Float32s, substeps: int) -> int:
    """As `mj_step` in every lane, with the outputs of the last substep before its integration.

    Gives the number of the solver's sweeps.
    """
    sweeps: int = take_substeps((ints, reals, work, substeps))
    return sweeps
