"""A linear law, with a few tanh units beside it that can bend it."""

from evoflash.family import WEIGHT_LIMIT, Builder, Genes, Interface, Reals, Signal, VectorFamily, VectorSpace


class Shortcut(VectorFamily):
    hidden: int = 4

    def space(self, interface: Interface) -> VectorSpace:
        inputs, outputs = len(interface.inputs), len(interface.outputs)
        blocks = {
            "hidden": Genes((self.hidden, inputs)),
            "output": Genes((outputs, inputs + self.hidden)),
        }
        return VectorSpace(blocks, step_size=1.0)

    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        """Each block of genes has the whole population on its first axis."""
        inputs = builder.inputs(bits=12)  # the format of a tanh unit, so that the two can be joined
        sums = builder.dense("hidden_sum", inputs, genes["hidden"], limit=WEIGHT_LIMIT)
        both = builder.join("both", inputs, builder.activate("hidden", sums, "tanh"))
        sums = builder.dense("output_sum", both, genes["output"], limit=WEIGHT_LIMIT)
        return builder.activate("output_unit", sums, "tanh")
