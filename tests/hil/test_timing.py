import re
import struct
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from evoflash.firmware.build import build
from evoflash.firmware.emulate import emulate_image
from evoflash.firmware.instructions import worst_step_instructions
from evoflash.hil.validate import timing
from evoflash.hil.validate.harness import hil

from support.boards.faulty_line import FaultyLine, rewriting
from support.tools import require


def clock_with_one_step_of(microseconds):
    return rewriting(
        lambda counter, payload: payload[:-4] + struct.pack("<I", microseconds if counter == 50 else 300)
    )


def test_an_emulators_time_is_not_measured_but_estimated(delay, delay_image):
    result = hil(delay, emulate="microbit", image=delay_image, bridged=True)
    (device,) = result.timing.devices
    assert (device.measured, result.worst_step_us, result.timing.missed_deadlines) == (None, None, None)
    assert device.estimated_instructions == worst_step_instructions(delay, delay_image) > 0
    assert str(device).startswith("not measured (emulated); estimate")
    assert (result.checks[-1].name, result.checks[-1].outcome) == ("timing", "skipped")
    assert result.timing.link.samples == 100


def test_an_stm32_has_an_estimate_too(delay):
    require("qemu-system-arm")
    (device,) = hil(delay, emulate="stm32f405").timing.devices
    assert re.match(r"not measured \(emulated\); estimate: [\d,]+ instructions at worst", str(device))


def test_an_unos_counted_cycles_are_held_against_the_period(delay, tmp_path):
    require("avr-gcc", "cc")
    result = hil(delay, emulate="uno")
    (device,) = result.timing.devices
    assert (result.passed, result.checks[-1].outcome) == (True, "passed")
    assert str(device) == f"worst {device.estimated_us:,} us, from counted cycles (emulated)"
    assert not any("time of a step" in gap for gap in result.not_covered)

    hurried = replace(delay, period=device.estimated_us / 2e6)
    assert hil(hurried, emulate="uno").failure.startswith("module 0 is too slow: a step took")
    with emulate_image(build(hurried, tmp_path, board="uno")) as served:
        assert "too slow" in hil(hurried, ports=[served.port]).failure


def test_more_instructions_than_the_period_has_cycles_fail(delay, delay_image):
    least_us = worst_step_instructions(delay, delay_image) // 16
    result = hil(replace(delay, period=(least_us - 1) / 1e6), emulate="microbit")
    assert result.failure.startswith(f"module 0 is too slow: a step takes at least {least_us:,} us")


@pytest.mark.parametrize(("worst", "fits"), [(10_000, True), (10_001, False)])
def test_a_boards_own_time_is_held_against_the_period(delay, delay_image, worst, fits):
    with FaultyLine(delay_image, alter=clock_with_one_step_of(worst)) as line:
        result = hil(delay, ports=[line.port], image=delay_image, bridged=True)
    assert result.timing.devices[0].measured == timing.Spread(300, 300, worst, result.steps)
    assert result.passed == fits
    assert fits or result.failure.startswith("module 0 is too slow: a step took 10,001 us")


def test_the_clock_behind_a_local_port_is_not_believed_unasked(delay, delay_image):
    with FaultyLine(delay_image, alter=clock_with_one_step_of(300)) as line:
        result = hil(delay, ports=[line.port], image=delay_image)
    assert result.timing.devices[0].measured is None
    assert result.not_covered[0].startswith("real hardware")


def test_real_time_paces_the_loop(delay, delay_image):
    began = time.monotonic()
    result = hil(delay, emulate="microbit", image=delay_image, realtime=True)
    assert time.monotonic() - began > 99 * delay.period
    assert (result.passed, result.timing.paced_steps) == (True, 100)
    assert not any("not paced" in gap for gap in result.not_covered)


def test_a_period_that_no_link_can_keep_misses_every_deadline(delay, tmp_path):
    hurried = replace(delay, period=0.001)
    image = build(hurried, tmp_path)
    with FaultyLine(image, alter=lambda data: time.sleep(0.002) or data) as line:
        result = hil(hurried, ports=[line.port], image=image, max_missed=99)
    assert result.failure == "100 deadlines were missed, and 99 are allowed"


def test_only_a_late_step_misses_and_lost_time_is_not_made_up(monkeypatch):
    now, starts = [0.0], []

    def sleep(seconds):
        now[0] += seconds

    monkeypatch.setattr(timing, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=sleep))
    pace = timing.Pace(4)
    pace.start()
    for takes in (1, 4, 9, 1, 1):
        pace.wait()
        starts.append(now[0])
        sleep(takes)
        pace.finish_step()
    assert (starts, pace.missed) == ([0, 4, 8, 17, 21], 1)


def test_the_spread_is_within_a_fifth_of_a_percent_of_numpys():
    samples, times = np.random.default_rng(0).lognormal(8, 1, 50_000).astype(int), timing.Times()
    for sample in samples.tolist():
        times.add(sample)
    spread = times.spread()
    expected = np.quantile(samples, [0.5, 0.99], method="inverted_cdf")
    assert [spread.median_us, spread.p99_us] == pytest.approx(expected, rel=0.002)
    assert spread.worst_us == samples.max()
    assert len(times.counts) < 5000
