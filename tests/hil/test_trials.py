from support.benchmarks import benchmark
from support.boards.harness_trials import TWELVE_IN_FOUR_OUT, flipped_bits, soak
from support.tools import require


def test_every_image_with_a_flipped_bit_fails():
    results = list(flipped_bits(TWELVE_IN_FOUR_OUT, 12))
    assert all(not result.passed and "damaged image" in result.failure for result in results)
    assert sum(result.mismatches > 0 for result in results) > 6


def test_a_soak_past_the_counters_wrap_has_no_mismatch_and_flat_memory(delay):
    require("gcc")
    result, memory = soak(delay, 70_000)
    assert (result.failure, result.mismatches) == (None, 0)
    assert result.steps > 70_000
    assert all(last - early < 2**20 for early, last in zip(memory[1], memory[-1], strict=True))


def test_a_step_of_12_in_and_4_out_takes_56_bytes():
    require("gcc")
    assert ": 56 bytes a step" in benchmark("device/harness.py", "bytes")
