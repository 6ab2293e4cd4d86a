import numpy as np
import pytest

from evoflash.circuit.channels import Channel
from evoflash.circuit.interpreter.machine import Machine
from evoflash.circuit.proof import prove
from evoflash.common.errors import InputError
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.families.ahhs import ACTUATOR_GAIN, STATE_BITS, Ahhs, compartments
from evoflash.evolve.genomes.hormones import HormoneSpace
from evoflash.evolve.run.evolution import Evolution
from evoflash.evolve.search.hormone_ga import HormoneGa
from evoflash.evolve.tasks.pendulums import MOTORS, SENSORS

MESSAGES = [Channel(name="message", range=(0, 127))]
ODD_SENSORS = [
    Channel(name="wide", range=(-32767, 32767)),
    Channel(name="far_from_zero", range=(32000, 32010), safe=32000, side="left"),
    Channel(name="negative", range=(-900, -100), safe=-100, side="left"),
    Channel(name="switch", range=(0, 1), side="right"),
]
ODD_ACTUATORS = [
    Channel(name="force", range=(-32767, 32767)),
    Channel(name="lamp", range=(0, 255), side="right"),
]
ROBOTS = {
    "one cart": (SENSORS, MOTORS, []),
    "linked carts": (SENSORS, MOTORS, MESSAGES),
    "odd channels": (ODD_SENSORS, ODD_ACTUATORS, MESSAGES),
    "one side only": (ODD_SENSORS[3:], ODD_ACTUATORS[1:], []),
}
HORMONE_ERROR, DRIVE_ERROR = 0.005, 0.02  # as docs/families/ahhs.md states


def fired(rules, values):
    """Trigger, and trigger times dose."""
    trigger = np.maximum(0, 1 - abs(values - rules.centre) / rules.width)
    return trigger, trigger * (rules.dependent_dose * values + rules.fixed_dose)


def float_levels(interface, rules, hormones, before, row):
    """The equations of docs/families/ahhs.md. `before` is (side, hormone), or None in the first step."""
    shares = [(value - c.low) / (c.high - c.low) for value, c in zip(row, interface.inputs, strict=True)]
    count, first = len(hormones.decay), len(interface.sensors)
    levels = np.zeros((2, count)) + hormones.production
    for side, slots in enumerate(compartments(interface.sensors)):
        _, dose = fired(rules, np.take(shares, slots[rules.sensor]))
        change = rules.sensor_weight * dose * (slots[rules.sensor] >= 0)
        linked = interface.has_link_flags and shares[side - 2]
        if linked:
            levels[side] += hormones.diffusion * shares[first + side * count :][:count]
        if before is not None:
            own = before[side]
            read, written = own[rules.input_hormone], own[rules.output_hormone]
            trigger, dose = fired(rules, read)
            change += rules.linear_weight * dose
            change += (
                rules.nonlinear_weight * trigger * (rules.dependent_dose * read * written + rules.fixed_dose)
            )
            levels[side] += (
                own - hormones.decay * own + hormones.diffusion * (before[1 - side] - own - linked * own)
            )
        np.add.at(levels[side], rules.output_hormone, change)
    return levels.clip(0, 1)


def float_drives(interface, rules, levels):
    sums = [[] for _ in interface.actuators]
    for own, slots in zip(levels, compartments(interface.actuators), strict=True):
        doses = rules.actuator_weight * fired(rules, own[rules.input_hormone])[1]
        for slot in np.flatnonzero(slots >= 0):
            sums[slots[slot]].append(doses[rules.actuator == slot].sum())
    return np.clip([ACTUATOR_GAIN * np.mean(own) for own in sums], -1, 1)


def prepared(robot, **options):
    family = Ahhs(**options)
    interface = family.interface(*ROBOTS[robot])
    interface.check()
    return family, interface, family.space(interface)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("robot", ROBOTS)
def test_each_step_follows_the_float_equations(robot, count):
    family, interface, space = prepared(robot, hormones=count)
    rng, unsaturated = np.random.default_rng(count), 0
    low, high = np.array([channel.range for channel in interface.inputs]).T
    for genome in rng.random((12, space.size)):
        machine = Machine(family.lower(interface, space, [genome]))
        rules, hormones = (type(part)._make(own[0] for own in part) for part in space.decode([genome]))
        present, before = rng.integers(2, size=2), None
        for row in rng.integers(low, high + 1, (25, len(low))):
            if interface.has_link_flags:
                row[-2:] = present
                row[-2 - 2 * count : -2] *= np.repeat(present, count)
            outputs = machine.step([row])[0]
            levels = machine.signal("hormone").reshape(2, count) / 2**STATE_BITS
            assert abs(levels - float_levels(interface, rules, hormones, before, row)).max() < HORMONE_ERROR
            drives = float_drives(interface, rules, levels)
            for raw, drive, c in zip(outputs, drives, interface.actuators, strict=False):
                span = c.high - c.low
                assert abs(raw - c.low - span * (drive + 1) / 2) < 0.5 + span * DRIVE_ERROR
            if interface.message_width:
                assert abs(outputs[len(drives) :] - 4096 * levels.ravel()).max() <= 0.5
            before, unsaturated = levels, unsaturated + np.any((levels > 0) & (levels < 1))
    assert unsaturated > 75


@pytest.mark.parametrize(("rules", "count"), [(1, 1), (30, 3), (200, 16)])
@pytest.mark.parametrize("robot", ROBOTS)
def test_no_genome_can_overflow(robot, rules, count):
    family, interface, space = prepared(robot, rules=rules, hormones=count)
    genomes = [np.zeros(space.size), np.ones(space.size)]
    assert len(prove(family.lower(interface, space, genomes), any_genome=True)["carried"].low) == 2 * count


def test_genome_sizes_and_messages():
    assert [prepared("linked carts", hormones=count)[2].size for count in (1, 3)] == [363, 369]
    linked, alone = prepared("linked carts", hormones=3)[1], prepared("one cart", hormones=3)[1]
    assert (linked.message_width, linked.has_link_flags) == (3, True)
    assert (alone.message_width, alone.has_link_flags) == (0, False)


def test_compartments_mirror_each_other_and_share_what_has_no_side():
    left, right = ([SENSORS[index].name for index in slots] for slots in compartments(SENSORS))
    assert len(left) == 5
    assert [name.replace("left", "right") for name in left] == right != left
    assert compartments(ODD_SENSORS).tolist() == [[0, 1, 2], [0, 3, -1]]


def test_a_production_below_one_level_still_adds_up():
    family, interface, space = prepared("one cart", rules=1)
    genome = np.array([0.5] * 12 + [0.0007, 0, 0])  # no dose, decay or diffusion
    machine = Machine(family.lower(interface, space, [genome]))
    for _ in range(1000):
        machine.step([[0] * 10])
    assert machine.signal("level")[0] / 4096 == pytest.approx(1000 * 0.00007, abs=1000 * 2**-15)


def test_the_search_resumes_exactly_across_restarts():
    space, options = HormoneSpace(4, 2, 5, 1), HormoneGa(population=10, patience=3)
    search, restarts = options.start(space, 5), 0
    for _ in range(30):
        resumed = options.start(space, 99)
        resumed.restore(search.state())
        genomes = search.ask()
        assert np.array_equal(genomes, resumed.ask())
        for own in (search, resumed):
            own.tell(np.where(genomes[:, 0] < 0.2, -np.inf, genomes.mean(axis=1)))
        np.testing.assert_equal(resumed.state(), search.state())
        restarts += not len(search.state()["parents"])
    assert restarts > 0


def evolution(*overrides):
    data = {"task": {"name": "coupled-pendulums"}, "controller": {"family": "ahhs"}}
    return Evolution(load_experiment(data, overrides), threads=1)


def test_evolution_swings_the_pole_up():
    run = evolution("search.evaluations=3000")
    while run.remaining:
        run.advance()
    assert run.run_state.fitness > 0.5  # hanging still gives 0.09


@pytest.mark.parametrize(
    "overrides", [["search.algorithm=cma-es"], ["controller.family=mlp", "search.algorithm=hormone-ga"]]
)
def test_a_search_that_does_not_fit_the_family_is_refused(overrides):
    with pytest.raises(InputError, match="needs"):
        evolution(*overrides)
