"""A contact's four rows, taken together as a mass at a point that differs by direction."""

from functools import reduce
from itertools import pairwise
from operator import or_

from ....common.jit.tracing.floats import Mask, real
from .algebra import Inertia, Spatial, Tensor, Vector
from .review import Review
from .workspace import Contact, PyramidRows

DIGITS = 2**PyramidRows.size
_LIKELY_SHARE = 0.8  # of the lift that a new contact asks for, which it gets; this is only a first guess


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
    inertia, force = Inertia.of_blocks(Tensor(), [Vector()] * 3, mass), mass @ contact.reference
    return inertia.placed_at(point), Spatial(0, 0, 0, *force).acting_at(point)


def _falling_short(contact: Contact, acceleration: Spatial) -> list[Mask]:
    """A row is active if the link falls short of what it asks for."""
    short_x, short_y, short_z = contact.reference - acceleration.at(contact.point)
    x, y = contact.tangent_x, contact.tangent_y
    along, across = x * short_x + y * short_y, x * short_y - y * short_x
    return [short_z > side for side in (-along, along, -across, across)]


def review_contact(contact: Contact, acceleration: Spatial, review: Review) -> None:
    weight = contact.weight
    wanted = PyramidRows(*(is_active.where(weight) for is_active in _falling_short(contact, acceleration)))
    contact.active = review.decide(contact.active, wanted)


def recall_rows(contact: Contact) -> None:
    """The last step's rows are a far better guess than its accelerations, which a stiff contact upsets."""
    number = (contact.recall.value / contact.digit).floor()
    bits = [(number * 2.0**-bit).floor() for bit in range(PyramidRows.size + 1)]
    recalled = [own > 2 * higher for own, higher in pairwise(bits)]
    is_new, weight = ~reduce(or_, recalled), contact.weight
    likely = Spatial(0, 0, 0, 0, 0, _LIKELY_SHARE * contact.reference.z.at_least(0))
    rows = zip(recalled, _falling_short(contact, likely), strict=True)
    contact.active = PyramidRows(*((old | is_new & fresh).where(weight) for old, fresh in rows))


def remember_rows(contact: Contact) -> None:
    bits = ((weight > 0).where(2**bit) for bit, weight in enumerate(contact.active))
    contact.recall.value += sum(bits, real(0)) * contact.digit
