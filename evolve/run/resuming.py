"""Takes up the run in a folder, once it is shown to be the same experiment with the same behaviour."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...circuit.circuit import Circuit
from ...circuit.controller import Controller
from ...common.errors import InputError
from ..engine.preflight import refuse_unrepeatable_episodes
from ..experiment.dotted_keys import Table, below, flattened, in_effect, label
from ..experiment.experiment import Experiment
from ..experiment.scenario import Scenario
from ..robot.external import ExternalTask
from ..robot.reality import Reality
from ..robot.task import Robot
from ..user_files.source_code import first_change
from .behaviour import behaviour_of, difference, difference_in_probes
from .checkpoint import Checkpoint, blaming_damage
from .evolution import Evolution
from .output_folder import BEST_SO_FAR, BUDGET, CHECKPOINT, CONTROLLER, check_replaceable
from .run_state import RunState
from .trials import Evaluator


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
        run_state = RunState(**checkpoint.tally)
    if not (run_state.evaluations or (folder / CONTROLLER).exists()):
        return None
    try:
        stored, notes = _stored_experiment(experiment, checkpoint)
        check_replaceable(folder, stored.to_plain())
        evolution = Evolution(stored, threads)
        evolution.run_state = run_state
        refuse_unrepeatable_episodes(evolution.evaluator.physics, stored.scenario.task)
        behaviour = behaviour_of(evolution.evaluator)
        notes += _check_behaviour(evolution, behaviour, checkpoint, folder)
    except _ChangedError as change:
        raise InputError(
            f"{folder} holds a run of another experiment ({change}). "
            f"Only {BUDGET} may be raised; for anything else choose another output folder"
        ) from None
    if evolution.run_state is run_state:  # otherwise the run begins again
        with blaming_damage(folder / CHECKPOINT):
            evolution.search.restore(checkpoint.search)
    return Sitting(evolution, behaviour, notes)


def _stored_experiment(experiment: Experiment, checkpoint: Checkpoint) -> tuple[Experiment, list[str]]:
    """The keys that the user never wrote take the checkpoint's values, whatever their defaults are now."""
    old, new = flattened(checkpoint.experiment), flattened(experiment.to_plain())
    effective, new_effective, written = in_effect(old), in_effect(new), experiment.written
    ever_written = written.union([BUDGET] if checkpoint.written is None else checkpoint.written)
    budget = new[BUDGET] if BUDGET in ever_written else old[BUDGET]
    if checkpoint.written is None and BUDGET not in written:
        budget = max(budget, old[BUDGET])
    changes = [f"{BUDGET} was {old[BUDGET]}, now {budget}"] if budget < old[BUDGET] else []
    for key in sorted(ever_written - {BUDGET}):
        if key not in written:
            changes.append(f"{key} was {_setting(old, key)}, now taken out")
        elif effective.get(key) != new_effective.get(key) or below(effective, key) != below(
            new_effective, key
        ):
            changes.append(f"{key} was {_setting(old, key)}, now {_setting(new, key)}")
    if changes:
        raise _ChangedError("; ".join(changes))
    if checkpoint.behaviour and (
        change := first_change(checkpoint.behaviour["sources"], experiment.scenario.sources)
    ):
        raise _task_changed(experiment, change)
    for part, sources in experiment.sources.items():
        if checkpoint.behaviour and (change := first_change(checkpoint.behaviour.get(part, {}), sources)):
            raise _ChangedError(f"the {part}'s code has changed, in {change}")
    kept = {key: old.get(key) for key in old | new if key != BUDGET and old.get(key) != new.get(key)}
    if not kept:
        return replace(experiment, evaluations=budget), []
    try:
        stored = Experiment.of(checkpoint.experiment, experiment.scenario.folder)
    except InputError as error:
        raise _ChangedError(str(error)) from error
    own = {key: "unset" if value is None else value for key, value in kept.items() if key not in written}
    notes = [f"the run keeps the settings that it began with: {label(own)}"] if own else []
    return replace(stored, evaluations=budget, written=written), notes


def _setting(flat: Table, key: str) -> str:
    """A disturbance that is off may not be stored, and one number may stand for all channels."""
    value, (table, name, *part) = below(flat, key) or flat.get(key), f"{key}.".split(".")
    if value is None and table == "reality":
        value = flat.get(f"reality.{name}", getattr(Reality(), name, None))
        value = 0 if value == {} and any(part) else value
    return "unset" if value is None else repr(value)


def _check_behaviour(
    evolution: Evolution, behaviour: dict[str, Any], checkpoint: Checkpoint, folder: Path
) -> list[str]:
    """Gives a note if the champion had to be scored anew. The task goes first: every hash holds its channels."""
    experiment, evaluator, run_state, known = (
        evolution.experiment,
        evolution.evaluator,
        evolution.run_state,
        checkpoint.behaviour,
    )
    excuse = _reason_for_new_scores(evolution, behaviour, checkpoint, folder)
    if known:
        if change := difference(known, behaviour) or (not excuse and difference_in_probes(known, behaviour)):
            raise _task_changed(experiment, change)
        if run_state.champion is not None:
            _check_circuit(evolution, run_state.champion, known["champion"])
    # Version 1 stores no behaviour, and a run of under one batch no champion. The controller then stands in.
    changes = []
    if (not known or run_state.champion is None) and (controller := _stored_controller(folder)):
        if (controller.period, controller.interface) != (evolution.robot.period, evolution.interface):
            raise _task_changed(experiment, "its period or its channels are not the controller's")
        _check_circuit(evolution, controller.genome, controller.hash)
        if (
            controller.fitness is not None
            and (now := evaluator.report(controller.circuit)) != controller.fitness
        ):
            changes.append(f"the controller scored {controller.fitness!r}, now {now!r}")
            if not excuse and math.isfinite(now):
                raise _task_changed(experiment, changes[0])
    if run_state.champion is not None:
        circuit = _circuit_of(evolution, run_state.champion)
        if (now := evaluator.select(circuit)) != run_state.fitness:
            changes.append(f"the champion scored {run_state.fitness!r}, now {now!r}")
            if not excuse and (known or math.isfinite(now)):
                raise _ChangedError(
                    f"the code of the task {experiment.scenario.task_name} or of the family "
                    f"{experiment.family_name} has changed: {changes[-1]}"
                )
            evolution.rescore_champion(circuit, now)
    excuse = excuse or "an episode that meets a NaN or an infinity now gets no score"
    return [f"{excuse}, so the run was scored again: {change}" for change in changes[:1]]


def _reason_for_new_scores(
    evolution: Evolution, behaviour: dict[str, Any], checkpoint: Checkpoint, folder: Path
) -> str | None:
    """Why an unchanged task may score otherwise than it did when the checkpoint was written."""
    if known := checkpoint.behaviour:
        was, now = known["simulator"], behaviour["simulator"]
        return f"the simulator was {was} and is {now}" if was != now else None
    scenario, task = evolution.experiment.scenario, evolution.experiment.scenario.task
    if isinstance(evolution.robot, Robot) and evolution.evaluator.physics.array_words:
        if _earns_the_stored_score(evolution, replace(scenario, arrays_as_in_0_2=True), folder):
            return "a state's arrays are now read as they were in the last step"
    elif isinstance(task, ExternalTask) and not scenario.sources:
        then = task.as_in_0_2()
        if then and _earns_the_stored_score(evolution, replace(scenario, task=then), folder):
            return "the model's keyframe and the strength of its actuators now take effect"
        if all(own.stat().st_mtime < (folder / CHECKPOINT).stat().st_mtime for own in task.files()):
            return f"the simulator is now {behaviour['simulator']}"
    return None


def _earns_the_stored_score(evolution: Evolution, scenario: Scenario, folder: Path) -> bool:
    evaluator = Evaluator(scenario, scenario.robot(), evolution.interface)
    if (genome := evolution.run_state.champion) is not None:
        return evaluator.select(_circuit_of(evolution, genome)) == evolution.run_state.fitness
    controller = _stored_controller(folder)
    return controller is not None and evaluator.report(controller.circuit) == controller.fitness


def _stored_controller(folder: Path) -> Controller | None:
    files = [folder / name for name in (CONTROLLER, BEST_SO_FAR) if (folder / name).exists()]
    return Controller.load(files[0]) if files else None


def _check_circuit(evolution: Evolution, genome: Any, stored_hash: str) -> None:
    if Controller(_circuit_of(evolution, genome), evolution.robot.period).hash != stored_hash:
        raise _family_changed(evolution.experiment)


def _circuit_of(evolution: Evolution, genome: Any) -> Circuit:
    try:
        return evolution.circuit_of(genome)
    except (InputError, LookupError, TypeError, ValueError) as error:  # the genome no longer fits
        raise _family_changed(evolution.experiment) from error


def _task_changed(experiment: Experiment, change: str) -> _ChangedError:
    return _ChangedError(f"the task's code has changed, in {experiment.scenario.task_name}: {change}")


def _family_changed(experiment: Experiment) -> _ChangedError:
    return _ChangedError(
        f"the family's code has changed: {experiment.family_name} makes another circuit of the champion's genome"
    )
