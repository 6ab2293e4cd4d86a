"""Changes the set of active rows between two sweeps."""

from functools import reduce
from operator import or_

from ....common.jit.tracing.floats import Mask, Real, Reals, Variable, parts_of
from ....common.jit.tracing.flow import Condition, Int, when

_BOLD_SWEEPS = 7


class Review:
    """Changing all wrong rows at once nearly always settles soon, but on stiff contacts it can go round in circles.

    So after some sweeps a lane changes only its first wrong contact or joint, as in Murty's method.
    """

    def __init__(self, sweeps: Int) -> None:
        self._is_careful = sweeps > _BOLD_SWEEPS
        self._earlier, self._recent = Variable(Mask.nowhere()), Variable(Mask.nowhere())

    def decide[T: (Real | Reals)](self, old: T, wanted: T) -> T:
        chosen = Variable(wanted)
        with when(self._is_careful):
            chosen.value = (self._earlier.value | self._recent.value).choose(old, wanted)
        self._recent.value |= reduce(or_, map(Real.differs, parts_of(old), parts_of(wanted), strict=True))
        return chosen.value

    def any_recent(self) -> Int:
        """Whether any lane had a wrong row since this was last asked."""
        recent = self._recent.value
        self._earlier.value |= recent
        self._recent.value = Mask.nowhere()
        return Int.of(recent.any())

    def is_settled(self) -> Condition:
        return self._earlier.value.none()
