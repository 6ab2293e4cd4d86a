"""A validation in a few labelled lines."""

lazy from ...hil.validate.result import HilResult
lazy from ...hil.validate.timing import Timing


def verdict_lines(result: HilResult) -> list[tuple[str, str]]:
    emulated = len(result.emulated_modules)
    on_ports = len(result.board_modules) - emulated
    kinds = {"board(s)": on_ports, "emulated board(s)": emulated}
    boards = " and ".join(f"{count} {kind}" for kind, count in kinds.items() if count) or "no board"
    counts = f"{result.steps:,} steps on {boards}, {result.mismatches:,} mismatches"
    if result.passed:
        gaps = [("" if index else "not covered", gap) for index, gap in enumerate(result.not_covered)]
        return [("validation", f"PASS: {counts}"), *gaps]
    trace = [("trace", result.trace)] if result.trace else []
    return [("validation", f"FAIL: {counts}"), ("cause", str(result.failure)), *trace]


def summary_lines(result: HilResult) -> list[tuple[str, str]]:
    lines = [
        (check.name, check.outcome if check.outcome == "failed" else f"{check.outcome}: {check.detail}")
        for check in result.checks
    ]
    if result.fitness is not None:
        lines.append(("fitness", f"{result.fitness:.6g}"))
    if result.timing:
        lines += timing_lines(result.timing)
    if result.links:
        damaged = sum(traffic.damaged_frames for traffic in result.links)
        lines.append(("retries", f"{result.retries:,}, with {damaged:,} frames seen damaged or lost"))
    return [*lines, *verdict_lines(result)]


def timing_lines(timing: Timing) -> list[tuple[str, str]]:
    lines = [("period", f"{timing.period_us:,} us")]
    lines += [(f"module {device.module}", f"step time: {device}") for device in timing.devices]
    if timing.link:
        lines.append(("link time", str(timing.link)))
    if timing.missed_deadlines is not None:
        lines.append(("real time", f"{timing.missed_deadlines:,} of {timing.paced_steps:,} deadlines missed"))
    return lines
