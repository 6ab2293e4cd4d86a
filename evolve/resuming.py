"""Takes up the run in a folder, once it is shown to be the same experiment with the same behaviour."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from .behaviour import behaviour_of, difference
from .checkpoint import Checkpoint, blaming_damage
from .circuit.circuit import Circuit
from .circuit.controller import Controller
from .evolution import Evolution, Tally
from .experiment import Experiment
from .folder import BEST_SO_FAR, BUDGET, CHECKPOINT, CONTROLLER, check_replaceable
from .settings import flattened, label
from .source_code import first_change


class Sitting(NamedTuple):
    """A run that is ready to go on."""

    evolution: Evolution
    behaviour: dict[str, Any]
    notes: list[str]  # for the user


class _ChangedError(Exception):
    """Its text says what differs from the stored run."""


def resume(experiment: Experiment, folder: Path, threads: int | None) -> Sitting | None:
    """None if no work is stored there."""
    if not (folder / CHECKPOINT).exists():
        return None
    checkpoint = Checkpoint.load(folder / CHECKPOINT)
    with blaming_damage(folder / CHECKPOINT):
        tally = Tally(**checkpoint.tally)
    if not (tally.evaluations or (folder / CONTROLLER).exists()):
        return None
    try:
        stored, notes = _stored_experiment(experiment, checkpoint)
        check_replaceable(folder, stored.to_plain())
        evolution = Evolution(stored, threads)
        behaviour = behaviour_of(evolution.judge)
        _check_behaviour(evolution, behaviour, checkpoint, folder)
    except _ChangedError as change:
        raise InputError(
            f"{folder} holds a run of another experiment ({change}). "
            f"Only {BUDGET} may be raised; for anything else choose another output folder"
        ) from None
    with blaming_damage(folder / CHECKPOINT):
        evolution.search.restore(checkpoint.search)
    evolution.tally = tally
    return Sitting(evolution, behaviour, notes)


def _stored_experiment(experiment: Experiment, checkpoint: Checkpoint) -> tuple[Experiment, list[str]]:
    """The keys that the user never wrote take the checkpoint's values, whatever their defaults are now."""
    old, new = flattened(checkpoint.experiment), flattened(experiment.to_plain())
    written = experiment.written
    ever_written = written.union([BUDGET] if checkpoint.written is None else checkpoint.written)
    budget = new[BUDGET] if BUDGET in ever_written else old[BUDGET]
    if checkpoint.written is None and BUDGET not in written:
        budget = max(budget, old[BUDGET])
    changes = [f"{BUDGET} was {old[BUDGET]}, now {budget}"] if budget < old[BUDGET] else []
    for key in sorted(ever_written - {BUDGET}):
        if key not in written:
            changes.append(f"{key} was {old.get(key)!r}, now taken out")
        elif old.get(key) != new.get(key):
            changes.append(f"{key} was {old.get(key)!r}, now {new.get(key)!r}")
    if changes:
        raise _ChangedError("; ".join(changes))
    if checkpoint.behaviour and (
        change := first_change(checkpoint.behaviour["sources"], experiment.scenario.sources)
    ):
        raise _task_changed(experiment, change)
    kept = {key: old.get(key) for key in old | new if key != BUDGET and old.get(key) != new.get(key)}
    if not kept:
        return replace(experiment, evaluations=budget), []
    try:
        stored = Experiment.of(checkpoint.experiment, experiment.scenario.folder)
    except InputError as error:
        raise _ChangedError(str(error)) from error
    note = f"the run keeps the settings that it began with: {label(kept)}"
    return replace(stored, evaluations=budget, written=written), [note]


def _check_behaviour(
    evolution: Evolution, behaviour: dict[str, Any], checkpoint: Checkpoint, folder: Path
) -> None:
    """The task goes first, since its channels and period are part of every circuit's hash."""
    experiment, judge = evolution.experiment, evolution.judge
    genome, fitness = checkpoint.tally["champion"], checkpoint.tally["fitness"]
    if checkpoint.behaviour:
        if change := difference(checkpoint.behaviour, behaviour):
            raise _task_changed(experiment, change)
        if genome is not None:
            _check_circuit(evolution, genome, checkpoint.behaviour["champion"])
    # Version 1 stores no behaviour, and a run of under one batch no champion. The controller then stands in.
    if (not checkpoint.behaviour or genome is None) and (controller := _stored_controller(folder)):
        if (controller.period, controller.interface) != (evolution.robot.period, evolution.interface):
            raise _task_changed(experiment, "its period or its channels are not the controller's")
        _check_circuit(evolution, controller.genome, controller.hash)
        if (now := judge.report(controller.circuit)) != controller.fitness:
            raise _task_changed(experiment, f"the controller scored {controller.fitness!r}, now {now!r}")
    if genome is not None and (now := judge.select(_circuit_of(evolution, genome))) != fitness:
        raise _ChangedError(
            f"the code of the task {experiment.scenario.task_name} or of the family {experiment.family_name} "
            f"has changed: the champion scored {fitness!r}, now {now!r}"
        )


def _stored_controller(folder: Path) -> Controller | None:
    files = [folder / name for name in (CONTROLLER, BEST_SO_FAR) if (folder / name).exists()]
    return Controller.load(files[0]) if files else None


def _check_circuit(evolution: Evolution, genome: Any, stored_hash: str) -> None:
    if Controller(_circuit_of(evolution, genome), evolution.robot.period).hash != stored_hash:
        raise _family_changed(evolution.experiment)


def _circuit_of(evolution: Evolution, genome: Any) -> Circuit:
    try:
        return evolution.circuit_of(genome)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:  # the genome no longer fits
        raise _family_changed(evolution.experiment) from error


def _task_changed(experiment: Experiment, change: str) -> _ChangedError:
    return _ChangedError(f"the task's code has changed, in {experiment.scenario.task_name}: {change}")


def _family_changed(experiment: Experiment) -> _ChangedError:
    return _ChangedError(
        f"the family's code has changed: {experiment.family_name} makes another circuit of the champion's genome"
    )
