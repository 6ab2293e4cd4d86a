"""The `evoflash_hil` fixture. pytest loads this in every project, so it imports nothing heavy.

A `lazy import` would not do: pytest looks at every name of a plugin, which loads it.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ..circuit.controller import ControllerLike
    from .validate.result import HilResult


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("evoflash", "boards for the evoflash_hil fixture")
    group.addoption("--evoflash-port", action="append", metavar="PORT", help="One for each module, in order.")
    group.addoption("--evoflash-robot", metavar="FILE", help="A robot file: modules, ports and wiring.")
    group.addoption(
        "--evoflash-emulate", metavar="BOARD", help="Emulate a board for each module with no port."
    )


@pytest.fixture
def evoflash_hil(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Callable[..., HilResult]:
    """Call it with a controller and any options of `evoflash.api.hil`. The test fails unless the boards pass."""
    option = request.config.getoption
    boards = {
        "ports": option("evoflash_port") or (),
        "robot": option("evoflash_robot"),
        "emulate": option("evoflash_emulate"),
    }

    def validate(controller: ControllerLike, **options: Any) -> HilResult:
        from ..common.errors import EvoflashError
        from .validate.harness import hil

        options = {**boards, "traces": tmp_path_factory.getbasetemp(), **options}
        if not any(options[key] for key in boards):  # a skip would let CI go green with no board
            pytest.fail("give --evoflash-port, --evoflash-robot or --evoflash-emulate", pytrace=False)
        try:
            result = hil(controller, **options)
        except EvoflashError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        request.node.user_properties += [("steps", result.steps), ("retries", result.retries)]
        request.node.user_properties += [("not covered", gap) for gap in result.not_covered]
        if not result.passed:
            pytest.fail(
                f"{result.failure}" + (f"\ntrace: {result.trace}" if result.trace else ""), pytrace=False
            )
        return result

    return validate
