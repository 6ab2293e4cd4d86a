"""Finds the accelerations under MuJoCo's soft constraints.

An active row of a contact with the floor acts on one link as more inertia, and a joint's rows act on one diagonal
entry. So a step of Newton's method is one sweep of the articulated-body algorithm. Sweeps are repeated until
no row changes. A lane that has settled gets the same bits from every further sweep, so lanes stay independent.
"""

from ....common.jit.tracing.floats import Real, Variable
from ....common.jit.tracing.flow import Int, repeat, when
from .algebra import AXES, Inertia, Spatial, Tensor
from .contacts import contact_load, remember_rows, review_contact
from .joints import review_joint
from .kinematics import joint_axis
from .layout import Chain, Link, Model
from .review import Review

_MOST_SWEEPS = 100


class _Subtree:
    """The articulated inertia and force of all that has been passed on the way in."""

    def __init__(self, chain: Chain) -> None:
        self.inertia, self.force = Variable(Inertia()), Variable(Spatial())
        for branch in chain.branches.each():
            self.add(branch.state.inertia, branch.state.force)

    def add(self, inertia: Inertia, force: Spatial) -> None:
        self.inertia.value += inertia
        self.force.value += force

    def add_bare(self, link: Link) -> None:
        coupling = [link.state.moment.cross(axis) for axis in AXES]
        self.inertia.value += Inertia.of_blocks(link.state.tensor, coupling, Tensor.uniform(link.mass))

    def add_loaded(self, link: Link) -> None:
        self.add_bare(link)
        self.force.value += link.state.force
        for contact in link.state.contacts.each():
            self.add(*contact_load(contact))

    def pass_joint(self, link: Link, diagonal: Real, drive: Real) -> None:
        state = link.state
        for axis in joint_axis(link):
            inertia, force = self.inertia.value, self.force.value
            momentum = inertia @ axis
            inverse = 1 / axis.dot(momentum, diagonal)
            state.response = response = momentum * inverse
            state.unloaded = unloaded = axis.dot(force, drive) * inverse
            self.inertia.value = inertia.plus_outer(-response, momentum)
            self.force.value = force - momentum * unloaded
        self.inertia.value = self.inertia.value.placed_at(state.offset)
        self.force.value = self.force.value.acting_at(state.offset)

    def hand_over(self, chain: Chain) -> None:
        chain.state.inertia, chain.state.force = self.inertia.value, self.force.value

    def accelerate_base(self, diagonal: Real, drive: Spatial) -> Spatial:
        own = Inertia.of(lambda row, column: diagonal if row == column else 0)
        return (self.inertia.value + own).solve(self.force.value + drive)


def solve(model: Model) -> Int:
    """Gives the number of sweeps."""
    for chain in model.chains.each():
        chain.state.is_stale = Int(1)
    sweeps = Variable(Int(0))
    with repeat() as leave_if:
        _sweep_inwards(model)
        sweeps.value += 1
        review = Review(sweeps.value)
        _sweep_outwards(model, review)
        leave_if(review.is_settled())
        leave_if(sweeps.value.equals(_MOST_SWEEPS))
    for contact in model.common.contacts.each():
        remember_rows(contact)
    return sweeps.value


def _sweep_inwards(model: Model) -> None:
    for chain in model.chains.backwards():
        with when(chain.state.is_stale):
            subtree = _Subtree(chain)
            for link in chain.links.backwards():
                subtree.add_loaded(link)
                subtree.pass_joint(link, link.state.diagonal, link.state.drive)
            subtree.hand_over(chain)
            chain.parent.is_stale = Int(1)
    with when(model.is_free):
        base, lightness, subtree = model.base, model.common.lightness, _Subtree(model.base_chain)
        subtree.add_loaded(base)
        drag = base.state.velocity * -(base.damping * lightness)
        model.common.base_acceleration = subtree.accelerate_base(base.armature * lightness, drag)


def _pass_outwards(link: Link, carried: Variable[Spatial]) -> Real:
    """Turns the parent's acceleration into the link's, and gives the joint's."""
    moved = carried.value.moved_to(link.state.offset)
    own = (-link.state.response).dot(moved, link.state.unloaded)
    for axis in joint_axis(link):
        carried.value = moved + axis * own
    return own


def _sweep_outwards(model: Model, review: Review) -> None:
    """Finds the accelerations, and chooses the active rows anew."""
    model.base_chain.state.acceleration = acceleration = model.common.base_acceleration
    for contact in model.base.state.contacts.each():
        review_contact(contact, acceleration, review)
    model.base_chain.state.is_stale = review.any_recent()
    for chain in model.chains.each():
        carried = Variable(chain.parent.acceleration)
        for link in chain.links.each():
            link.acceleration.value = own = _pass_outwards(link, carried)
            review_joint(model, link, own, review)
            for contact in link.state.contacts.each():
                review_contact(contact, carried.value, review)
        chain.state.acceleration = carried.value
        chain.state.is_stale = review.any_recent()


def damp(model: Model) -> None:
    """The accelerations to integrate. As in MuJoCo, damping is implicit only once the constraints' forces are fixed.

    With the damping D of a timestep, (M + D) x = M a. So x is a, plus the answer of M + D to the force -D a.
    """
    common, base = model.common, model.base
    common.base_change = common.base_acceleration
    for link in model.joints.each():
        link.state.change = link.acceleration.value
    with when(model.is_damped):
        for chain in model.chains.backwards():
            subtree = _Subtree(chain)
            for link in chain.links.backwards():
                damping = link.state.damping
                subtree.add_bare(link)
                subtree.pass_joint(
                    link, link.armature * common.lightness + damping, -damping * link.state.change
                )
            subtree.hand_over(chain)
        model.base_chain.state.acceleration = Spatial()
        with when(model.is_free):
            subtree = _Subtree(model.base_chain)
            damping = model.implicit_joints * base.damping * common.lightness
            subtree.add_bare(base)
            answer = subtree.accelerate_base(
                base.armature * common.lightness + damping, common.base_change * -damping
            )
            model.base_chain.state.acceleration = answer
            common.base_change += answer
        for chain in model.chains.each():
            carried = Variable(chain.parent.acceleration)
            for link in chain.links.each():
                link.state.change += _pass_outwards(link, carried)
            chain.state.acceleration = carried.value
