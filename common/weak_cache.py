"""A cache with weak keys, for what is derived from a topology that related genomes share."""

from collections.abc import Callable
from weakref import WeakKeyDictionary


def kept_while_alive[Subject, Result](function: Callable[[Subject], Result]) -> Callable[[Subject], Result]:
    """Like `functools.cache`, but a result goes when its argument does. It must not refer to that argument."""
    known: WeakKeyDictionary[Subject, Result] = WeakKeyDictionary()

    def cached(subject: Subject) -> Result:
        if (result := known.get(subject)) is None:
            result = known[subject] = function(subject)
        return result

    return cached
