"""Product units: tanh(prod (1 + x)^w - 1), computed as exp2 of a weighted sum of logarithms.

Most sensors are silent most of the time. In this form a silent input is a factor of 1, and a unit whose
inputs are all silent gives 0, so that a weight after it changes its slope and adds no constant push.
"""

from ...circuit.arithmetic import UNIT_BITS
from ...circuit.builder import Builder, Signal
from ..genomes.vector import Reals

EXPONENT_LIMIT = 15.0


def product_units(builder: Builder, name: str, source: Signal, exponents: Reals) -> Signal:
    factors = builder.rescale(f"{name}_factor", source, UNIT_BITS, 0, 7.99, offset=1)
    logarithms = builder.activate(f"{name}_log", factors, "log2")
    sums = builder.dense(f"{name}_sum", logarithms, exponents, limit=EXPONENT_LIMIT)
    products = builder.activate(f"{name}_product", sums, "exp2")
    return builder.activate(
        name, builder.rescale(f"{name}_excess", products, UNIT_BITS, -1, 7, offset=-1), "tanh"
    )
