import pytest

from evoflash.common.errors import InputError
from evoflash.common.schema import Options, validate


class Inner(Options):
    offset: int = 0


class Outer(Options):
    named: dict[str, list[Inner | None]]


def test_a_misspelt_key_gets_a_suggestion_at_any_depth():
    with pytest.raises(InputError, match=r"named\.a\.0\.ofset; did you mean 'offset'"):
        validate(Outer, {"named": {"a": [{"ofset": 1}]}})
