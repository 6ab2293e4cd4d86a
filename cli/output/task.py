"""What is printed about a task, about a controller, and about how it fares in its task."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ...common.text import aligned, printable
from .terminal import Lines, file_lines, show
lazy from ...circuit.controller import Controller
lazy from ...circuit.inspection import inspect
lazy from ...evolve.analysis.check import CheckResult
lazy from ...evolve.analysis.range_usage import Usage
lazy from ...evolve.analysis.robustness import Margins, Robustness
lazy from .inspection import describe

_SENSORS_NAMED = 4


def show_check(result: CheckResult, written: Sequence[Path], as_json: bool) -> None:
    lines = [(str(finding.severity), finding.message) for finding in result.findings]
    lines += [*file_lines(written), ("check", "no mistakes found" if result.passed else "FAIL")]
    show(asdict(result) | {"files": written}, lines, as_json)


def show_robustness(result: Robustness, written: Sequence[Path], as_json: bool) -> None:
    if as_json:
        show(asdict(result) | {"files": written}, (), as_json)
        return
    rows: list[list[str]] = []
    for sweep in result.sweeps:
        levels = [f"{level:g}{'*' * (level == sweep.own_level)}" for level in sweep.levels]
        rows += [
            [],
            [f"{sweep.disturbance} ({sweep.unit})", *levels],
            ["  fitness", *map(_score, sweep.fitness)],
        ]
    width = max(map(len, rows))
    print(f"fitness  {result.fitness!r}, with the experiment's own levels (*)")
    print("\n".join(aligned([row + [""] * (width - len(row)) for row in rows])))
    for file in written:
        print(f"\nwrote  {file}")


def show_inspection(
    controller: Controller, used: Usage | None, written: Sequence[Path], as_json: bool
) -> None:
    found = inspect(controller)
    if as_json:
        channels = {key: [own.model_dump() for own in getattr(found, key)] for key in ("inputs", "outputs")}
        show(asdict(found) | channels | {"usage": used and asdict(used), "files": written}, (), as_json)
        return
    print(describe(found, controller.circuit))
    if used:
        print(f"\n{_usage_text(used)}")
    for file in written:
        print(f"\nwrote  {file}")


def _usage_text(found: Usage) -> str:
    channels = [
        [c.name, c.role, _span(c.range), _span(c.seen), c.unit, *_shares(c.used, c.saturated)]
        for c in found.channels
    ]
    has_stall = any(own.stalled is not None for own in found.actuators)
    actuators = [
        [a.name, f"{a.change:.1%}", f"{a.reversals:.1f}", "" if a.stalled is None else f"{a.stalled:.1%}"]
        for a in found.actuators
    ]
    chatter = ["actuator", "change per step", "reversals per second", "at stall" if has_stall else ""]
    signals = [
        [
            s.name,
            f"int{s.word_bits} Q{s.fraction_bits}",
            *(_span([raw * 2.0**-s.fraction_bits for raw in pair]) for pair in (s.range, s.seen)),
            *_shares(s.used, s.saturated),
        ]
        for s in found.signals
    ]
    return "\n".join(
        [
            f"Use over {found.module_steps:,} module-steps",
            *aligned([chatter, *actuators]),
            "",
            *aligned([["channel", "role", "range", "seen", "unit", "used", "saturated"], *channels]),
            "",
            *aligned([["signal", "format", "range", "seen", "used", "saturated"], *signals]),
            *(f"\n{label}  {text}" for label, text in clipping_lines(found)),
        ]
    )


def margin_lines(margins: Margins) -> Lines:
    delay, noise = _score(margins.one_more_step_of_delay), _score(margins.one_percent_more_noise)
    noisier = "" if margins.is_blind else f", {noise} with 1% more sensor noise"
    return [("robustness", f"fitness {delay} with one more step of delay{noisier}")]


def clipping_lines(found: Usage) -> Lines:
    shares = {channel.name: channel.saturated for channel in found.channels if channel.role == "sensor"}
    named = [f"{printable(name)} in {shares[name]:.0%} of steps" for name in found.clipping_sensors]
    if len(named) > _SENSORS_NAMED:
        named[_SENSORS_NAMED:] = [f"{len(named) - _SENSORS_NAMED} more"]
    return [("clipping", f"beyond the sensor's range: {', '.join(named)}")] if named else []


def _score(fitness: float | None) -> str:
    return "not finite" if fitness is None else f"{fitness:.{6 if abs(fitness) >= 1000 else 4}g}"


def _span(pair: Sequence[float]) -> str:
    return f"{pair[0]:.4g} .. {pair[1]:.4g}"


def _shares(used: float, saturated: float | None) -> list[str]:
    return [f"{used:.1%}", "exact" if saturated is None else f"{saturated:.1%}"]
