"""A contact's four rows, taken together as a mass at a point that differs by direction."""

from ...common.jit.tracing.floats import Mask, Variable
from .algebra import Inertia, Spatial, Tensor
from .layout import Contact, PyramidRows


def contact_load(contact: Contact) -> tuple[Inertia, Spatial]:
    """What its active rows add to a link's inertia and force. Their directions are z plus or minus a tangent."""
    ahead, behind, left, right = contact.active
    x, y, point = contact.tangent_x, contact.tangent_y, contact.point
    along, across, forwards, leftwards = ahead + behind, left + right, ahead - behind, left - right
    mass = Tensor(
        *(along * (x * x) + across * (y * y), (along - across) * (x * y), forwards * x - leftwards * y),
        *(along * (y * y) + across * (x * x), forwards * y + leftwards * x),
        along + across,
    )
    force = mass @ contact.reference
    return Inertia.at_point(mass, point), Spatial(*point.cross(force), *force)


def review_contact(contact: Contact, acceleration: Spatial, changed: Variable[Mask]) -> None:
    """A row is active if the link falls short of what it asks for."""
    short_x, short_y, short_z = contact.reference - acceleration.at(contact.point)
    x, y, weight = contact.tangent_x, contact.tangent_y, contact.weight
    along, across = x * short_x + y * short_y, x * short_y - y * short_x
    active = PyramidRows(*((short_z > side).where(weight) for side in (-along, along, -across, across)))
    for new, old in zip(active, contact.active, strict=True):
        changed.value |= new.differs(old)
    contact.active = active
