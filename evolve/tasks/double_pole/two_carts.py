"""Two double-pole carts on tracks of their own, and one network that must balance both."""

from functools import cache
from typing import Any, ClassVar, Literal

from .cart import FIELDS, MODELS, Advance, Cart, unrest
from .scoring import Params, Plant
from .task import PoleBalancing, tilted_start

PREFIXES = ("first_", "second_")


def opposite_starts(key: float, p: Params) -> Cart:
    return tilted_start(key, p) + tilted_start(key, Params(-p.start_angle))


def mean_unrest(carts: Cart) -> float:
    return (unrest(carts[:6]) + unrest(carts[6:])) / 2


@cache
def two_carts(advance: Advance) -> Plant:
    def advance_both(carts: Cart, forces: tuple[float, ...]) -> tuple[Cart, bool]:
        first, first_failed = advance(carts[:6], forces[0])
        second, second_failed = advance(carts[6:], forces[1])
        return first + second, first_failed | second_failed

    fields = tuple(prefix + field for prefix in PREFIXES for field in FIELDS)
    return Plant(fields, opposite_starts, advance_both, mean_unrest)


class MultiDoublePole(PoleBalancing):
    """The task is Sher's, so the defaults are his."""

    prefixes: ClassVar[tuple[str, ...]] = PREFIXES

    physics: Literal["gomez", "sher"] = "sher"
    velocities: bool = False

    def plant(self) -> Plant:
        return two_carts(MODELS[self.physics].advance)

    def recommended(self) -> tuple[dict[str, Any], dict[str, Any]]:
        controller, search = super().recommended()
        return controller, {**search, "population": 50}
