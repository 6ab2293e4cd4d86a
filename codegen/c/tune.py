"""Rewrites a plan's stages into the forms that suit a C compiler: sparse, or unrolled."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ...common.errors import InputError
from ...common.files import suggest
from ..plan.stages import Array, Call, DenseLoop, Expression, LookupLoop, Loop, Plan, Stage, Walk

Optimize = Literal["speed", "size"]
GOALS: tuple[Optimize, ...] = get_args(Optimize)

MAX_SPARSE_DENSITY = 1 / 3  # a listed weight takes twice the flash of one in a full row, and twice the time
MIN_SPARSE_WEIGHTS = 48
MAX_UNROLLED_LINKS = 128
MAX_UNROLLED_TOTALS = 16


def check_goal(optimize: str) -> None:
    if optimize not in GOALS:
        raise InputError(f"cannot optimize for {optimize!r}; {suggest(optimize, GOALS)}")


@dataclass(frozen=True, kw_only=True)
class DotLoop(DenseLoop):
    """Each row is one call of a routine that knows the chip. Its source is on the stack."""

    kind = "dot"


@dataclass(frozen=True, kw_only=True)
class SparseLoop(Loop):
    """`Total` is bias[i] plus weights[k] * source[columns[k]], for k from ends[i - 1] up to ends[i]."""

    kind = "sparse"
    source: Array
    weights: Array
    columns: Array
    ends: Array
    bias: Expression


@dataclass(frozen=True, kw_only=True)
class RowLookupLoop(LookupLoop):
    """Finds each channel's row once, and adds it to all the totals."""

    kind = "row_lookup"


class UnrolledNode(NamedTuple):
    place: int
    function: str
    bias: int
    links: tuple[tuple[int, int], ...]  # weight, and the place of its source


@dataclass(frozen=True, kw_only=True)
class UnrolledWalk(Loop):
    """A graph that does not learn, as straight-line code over `target`. Its nodes stand in for `value`."""

    kind = "unrolled_walk"
    nodes: tuple[UnrolledNode, ...]

    @property
    def functions(self) -> set[str]:
        return {node.function for node in self.nodes} | {"round" for node in self.nodes if node.links}


def tune(plan: Plan, optimize: str) -> Plan:
    check_goal(optimize)
    stages = (_tuned(stage, optimize == "speed") for stage in plan.stages)
    fused = (
        replace(stage, value=_fused(stage.value)) if isinstance(stage, Loop) else stage for stage in stages
    )
    return replace(plan, stages=tuple(fused))


def _fused(value: Expression) -> Expression:
    match value:
        case Call("tanh", (Call("round", arguments),)):
            return Call("tanh_of_rounded", tuple(map(_fused, arguments)))
        case Call(function, arguments):
            return Call(function, tuple(map(_fused, arguments)))
    return value


def _tuned(stage: Stage, speed: bool) -> Stage:
    match stage:
        case DenseLoop(weights=weights):
            density = np.count_nonzero(weights.values) / weights.size
            if weights.size >= MIN_SPARSE_WEIGHTS and density <= MAX_SPARSE_DENSITY:
                return _sparse(stage)
            return DotLoop(**_fields(stage, DenseLoop)) if stage.source.home == "scratch" else stage
        case LookupLoop() if speed and stage.count <= MAX_UNROLLED_TOTALS:
            return RowLookupLoop(**_fields(stage, LookupLoop))
        case Walk(learning=None) if speed and stage.weights.size + stage.biases.size <= MAX_UNROLLED_LINKS:
            return _unrolled(stage)
    return stage


def _fields(stage: Loop, kind: type[Loop]) -> dict[str, Any]:
    return {field.name: getattr(stage, field.name) for field in fields(kind)}


def _sparse(stage: DenseLoop) -> SparseLoop:
    weights = np.reshape(stage.weights.values, (stage.count, stage.columns))
    rows, columns = weights.nonzero()
    name = stage.weights.name
    return SparseLoop(
        **_fields(stage, Loop),
        source=stage.source,
        weights=Array.table(name, weights[rows, columns]),
        columns=Array.table(f"{name}_columns", rows // stage.rows * stage.columns + columns),
        ends=Array.table(f"{name}_ends", np.count_nonzero(weights, axis=1).cumsum()),
        bias=stage.bias,
    )


def _unrolled(walk: Walk) -> UnrolledWalk:
    links = zip(walk.weights.values, walk.sources.values, strict=True)
    each = zip(walk.activations.values, walk.biases.values, walk.fan_ins.values, strict=True)
    nodes = tuple(
        UnrolledNode(place, walk.functions[function], bias, tuple(next(links) for _ in range(fan_in)))
        for place, (function, bias, fan_in) in enumerate(each, walk.first_node)
    )
    return UnrolledWalk(label=walk.label, target=walk.values, count=len(nodes), value=0, nodes=nodes)
