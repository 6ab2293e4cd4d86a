"""Steps the episodes in all lanes of a workspace."""

from typing import Any

from ....common.jit.tracing.floats import Variable, real
from ....common.jit.tracing.flow import Int, counting, trace, traced, when
from ....common.jit.tracing.records import Memory, Span, moved
from ....common.jit.vectors import LANES
from .floor import touch_floor
from .hits import find_hits
from .integration import check_state, euler, runge_kutta
from .joints import load_joint
from .kinematics import place_base, place_link, weigh_link
from .layout import Model, Stage
from .sensors import find_centre, read
from .solver import damp, solve
from .workspace import Contact


@traced
def take_substeps(ints: Any, reals: Any, work: Any, substeps: Int) -> Int:
    scratch = moved(work, Model(Memory(ints, reals, work, work), 0).scratch_row * LANES)
    sweeps = Variable(Int(0))
    for first_lane in counting(0, LANES, trace.get().width):
        model = Model(Memory(ints, reals, moved(work, first_lane), scratch), 0)
        mass = model.factors.mass
        model.common.lightness, model.common.blend = 1 / mass, 1 / (1 + mass)
        model.summary.diverged = real(0)
        for left in counting(substeps, 0, -1):
            for stage in model.stages.each():
                sweeps.value += _forward(model)
                with when(left.equals(1)):
                    _report(model, stage)
                damp(model)
                with when(model.is_euler):
                    euler(model)
                with when(model.is_euler.equals(0)):
                    runge_kutta(model, stage)
            check_state(model)
    return sweeps.value


def _forward(model: Model) -> Int:
    place_base(model)
    for link in model.joints.each():
        place_link(link)
        load_joint(model, link)
    free = Variable(model.contacts.at)
    for link in model.links.each():
        weigh_link(link)
        touch_floor(model, link, free)
    model.common.contacts = Span(Contact, model.memory, model.contacts.at, free.value)
    return solve(model)


def _report(model: Model, stage: Stage) -> None:
    for sensor in model.sensors.each():
        with when(sensor.stage.equals(stage.number)):
            read(model, sensor)
    with when(stage.following().at.equals(model.stages.stop)):
        find_centre(model)
        find_hits(model)
