"""The records of the workspace: the rows that the caller shares, and then the scratch.

A link's motions and forces are in the floor's axes, and about the link's own origin: about a common one, 32 bits
would not hold the inertia of a far limb. Forces and inertias are divided by the lane's factor on mass, so that
the links' own stay constant.
"""

from ....common.jit.tracing.floats import Real, Reals
from ....common.jit.tracing.flow import Int
from ....common.jit.tracing.records import Scratch, Shared, Span
from .algebra import FreeMotion, Inertia, Quaternion, Rotation, Spatial, Tensor, Vector


class Cell(Shared):
    value: Real


class Factors(Shared):
    friction: Real
    mass: Real
    strength: Real
    gravity: Vector


class FreePose(Shared):
    position: Vector
    orientation: Quaternion


class BaseMotion(Shared):
    value: FreeMotion


class Summary(Shared):
    centre: Vector
    hit: Real
    diverged: Real


class PyramidRows(Reals):
    """A value for each edge of a contact's pyramid of friction."""

    size = 4


class Contact(Scratch):
    point: Vector
    tangent_x: Real  # the first of its two tangents, as long as the coefficient of friction
    tangent_y: Real
    reference: Vector  # the acceleration that the contact asks for: MuJoCo's `aref`
    weight: Real  # of each row: MuJoCo's `D`, and 0 in a lane that does not touch
    active: PyramidRows  # the weight, or 0
    recall: Cell  # its geom's
    digit: Real  # its place value there


class LinkState(Scratch):
    position: Vector
    offset: Vector  # from the parent
    rotation: Rotation
    velocity: Spatial
    bias: Spatial  # its acceleration if no joint accelerated, less gravity
    moment: Vector  # its mass times its centre
    tensor: Tensor  # about the origin
    force: Spatial
    contacts: Span[Contact]
    diagonal: Real  # the joint's own inertia: its armature, and the weights of its active rows
    drive: Real  # the joint's own force, with that of its active rows
    response: Spatial  # the joint accelerates by `unloaded`, less this times the parent's acceleration
    unloaded: Real
    has_rows: Int  # whether any lane has friction or a limit here
    damping: Real  # what the integrator adds to the diagonal
    change: Real  # the acceleration that is integrated
    torque: Real  # `drive` without the rows
    limit_side: Real  # 1 at the lower limit, and -1 at the upper
    limit_reference: Real
    limit_weight: Real
    limit_active: Real
    slip: Real  # the sign of the joint's friction, or 0 while it sticks
    start_position: Real  # these four for Runge and Kutta
    start_speed: Real
    summed_speed: Real
    summed_change: Real


class ChainState(Scratch):
    """What a chain and all beyond it pass to the link that it hangs on."""

    inertia: Inertia
    force: Spatial
    acceleration: Spatial  # of its last link
    is_stale: Int


class Common(Scratch):
    lightness: Real  # 1 / mass
    blend: Real  # 1 / (1 + mass)
    contacts: Span[Contact]
    base_acceleration: Spatial
    base_change: Spatial
    start_position: Vector  # the base's, for Runge and Kutta
    start_orientation: Quaternion
    start_motion: FreeMotion
    summed_motion: FreeMotion
    summed_change: FreeMotion


class Placed(Scratch):
    """Where a watched geom is."""

    position: Vector
    rotation: Rotation
