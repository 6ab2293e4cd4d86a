"""The records of a model's table.

A *link* is all that moves with one hinge or slide, and its frame has the joint's axis as z. The *base* is the link
that the tree hangs on, free or fixed.
"""

from enum import IntEnum, auto

from ....common.jit.tracing.floats import Real
from ....common.jit.tracing.flow import Int
from ....common.jit.tracing.records import Constants, Gathered, Span
from .algebra import Quaternion, Rotation, Vector
from .workspace import (
    BaseMotion,
    Cell,
    ChainState,
    Common,
    Contact,
    Factors,
    FreePose,
    LinkState,
    Placed,
    Summary,
)


class Shape(IntEnum):
    SPHERE = auto()
    CAPSULE = auto()
    BOX = auto()
    CYLINDER = auto()
    MESH = auto()


class Quantity(IntEnum):
    SCALAR = auto()  # a row of qpos or qvel
    SPIN = auto()
    ACCELERATION = auto()
    ORIENTATION = auto()
    AXIS = auto()
    POSITION = auto()


class Softness(Constants):
    """MuJoCo's `solref`, `solimp` and `invweight0`."""

    margin: Real
    stiffness: Real
    damping: Real
    per_width: Real
    midpoint: Real
    below: Vector  # the impedance as a polynomial, on each side of the midpoint
    above: Vector
    weight: Vector  # 1 / invweight0, on the terms 1, `lightness` and `blend`


class Actuator(Constants):
    control: Cell
    control_low: Real
    control_high: Real
    gain: Vector  # on the terms 1, position and speed of the joint, and as a force on the joint
    bias: Vector
    follows_strength: Real
    low: Real
    high: Real


class Face(Gathered):
    """One of those around a corner of a mesh's hull, which follow one another."""

    normal: Vector
    onwards: Real  # how far the next is, or 0
    first: Vector  # the corner itself
    second: Vector  # those that touch with it
    third: Vector
    fourth: Vector


class Corner(Constants):
    position: Vector
    faces: Real


class Patch(Constants):
    """Corners of a hull that lie close together, in a box."""

    middle: Vector
    half: Vector
    corners: Span[Corner]


class Geom(Constants):
    shape: Int
    link: LinkState
    position: Vector
    rotation: Rotation
    half: Vector  # the box that holds it once that is grown by `radius`
    radius: Real
    reach: Real  # the radius of a sphere that holds it
    patches: Span[Patch]


class FloorPair(Constants):
    geom: Geom
    softness: Softness
    friction: Real
    has_friction: Int
    recall: Cell  # which rows were active in the last step: a hexadecimal digit for each contact


class Link(Constants):
    state: LinkState
    parent: Link
    offset: Vector  # its frame in the parent's, with the joint at `zero`
    rotation: Rotation
    orientation: Quaternion
    mass: Real
    centre: Vector
    least_inertia: Real  # the tensor about the centre is this all round, plus the squares of two vectors
    major: Vector
    minor: Vector
    floor_pairs: Span[FloorPair]
    is_slide: Int
    position: Cell
    speed: Cell
    acceleration: Cell
    zero: Real
    armature: Real
    damping: Real
    stiffness: Real
    rest: Real
    actuators: Span[Actuator]
    force_low: Real
    force_high: Real
    low: Real
    high: Real
    limit: Softness
    has_friction: Int
    friction_loss: Real
    friction: Softness


class Branch(Constants):
    state: ChainState


class Chain(Constants):
    """Links that follow one another without a fork. The base is a chain by itself."""

    state: ChainState
    parent: ChainState
    links: Span[Link]
    branches: Span[Branch]


class Stage(Constants):
    number: Int
    weight: Real  # of its rates in their sum
    on_sum: Real  # the times for which that sum and its own rates then act
    on_newest: Real


class Sensor(Constants):
    stage: Int  # the number of that in which it is read
    quantity: Int
    output: Cell
    source: Cell
    link: Link
    position: Vector
    rotation: Rotation
    orientation: Quaternion
    axis: Vector
    cutoff: Real


class Other(Constants):
    geom: Geom
    placed: Placed


class Watched(Constants):
    geom: Geom
    placed: Placed
    others: Span[Other]  # those before it that it may hit


class Model(Constants):
    scratch_row: Int
    timestep: Real
    implicit_joints: Real  # the timestep if the integrator takes this damping implicitly, and otherwise 0
    implicit_actuators: Real
    is_damped: Int
    is_euler: Int
    stages: Span[Stage]
    impratio: Real
    floor_position: Vector
    floor_rotation: Rotation
    to_floor: Quaternion
    is_free: Int
    base: Link
    base_chain: Chain
    base_pose: FreePose
    base_motion: BaseMotion
    links: Span[Link]
    joints: Span[Link]  # all but the base
    chains: Span[Chain]  # likewise
    per_mass: Real
    sensors: Span[Sensor]
    watched: Span[Watched]
    factors: Factors
    summary: Summary
    common: Common
    contacts: Contact  # the first of enough
