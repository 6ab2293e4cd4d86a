"""The robots of the scenarios, described once for both runtimes."""

from collections import namedtuple
from dataclasses import replace

from evoflash.circuit.builder import Builder
from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.controller import Controller

from support.boards.altered_images import delay_controller
from support.boards.robots import robot_of, talking_controller

# `places` are the modules that stand on the bench, from left to right. By default all do.
Robot = namedtuple("Robot", "controller modules places", defaults=[None])

TALKING = talking_controller()
LOW, HIGH = TALKING.interface.outputs[0].range
SAFE_DUTY = 1023
WIDE_CHANNELS = 300  # frames longer than two COBS runs
MODULE = {
    "sensors": {"a": {"adc": "A0"}, "b": {"adc": "A1"}},
    "actuators": {"motor": {"pwm": "PWM", "safe": LOW // 2, "safe_duty": 25}},
}
SWITCHED = MODULE | {"arm_pin": "SWITCH"}

# Gives `a` at step 1 only, overruns at step 5 and fails at step 20.
HOOKS = {
    ".c": """
#include "bench.h"
#include "ef_user.h"
void ef_user_start(void) {}
bool ef_user_sense(uint32_t step, int16_t *sensors)
{
    sensors[0] = step == 1 ? 1024 : sensors[0];
    bench_now += step == 5 ? 25000 : 0;
    return step != 20;
}
void ef_user_drive(const int16_t *actuators) {}
""",
    ".py": """
import time
def start(): pass
def sense(step, sensors):
    sensors[0] = 1024 if step == 1 else sensors[0]
    time.sleep_us(25000 if step == 5 else 0)
    return step != 20
def drive(actuators): pass
""",
}


def _following():
    """The motor is sensor `a`, and both messages are `b`. It has link flags."""
    a, b, motor, word = (
        Channel(name=name, range=(-2048, 2048), safe=7) for name in ("a", "b", "motor", "word")
    )
    builder = Builder(Interface.of([a, b], [motor], [word], link_flags=True))
    return Controller(builder.finish(builder.select("chosen", builder.inputs(), [0, 1, 1])), 0.02)


FOLLOWING = _following()
FOLLOWER = MODULE | {
    "actuators": {"motor": {"pwm": "PWM", "safe": -1025, "safe_duty": 25, "limits": [-1536, 2048]}}
}

CHAIN = Robot(TALKING, [SWITCHED] * 3)
SHUFFLED_CHAIN = CHAIN._replace(places=(0, 2, 1))
CHAIN_MIDDLE = CHAIN._replace(places=(1,))
PAIR = Robot(FOLLOWING, [FOLLOWER] * 2)
HOOKED = Robot(FOLLOWING, [FOLLOWER | {"sensors": {"a": {"hook": True}, "b": {"adc": "A1"}}, "hooks": HOOKS}])
ALONE = {period: Robot(replace(TALKING, period=period), [SWITCHED]) for period in (0.001, 0.02, 1.0)}
AUTOSTARTING = Robot(TALKING, [MODULE | {"autostart": True}])
AUTOSTARTING_SOON = Robot(TALKING, [MODULE | {"autostart": True, "autostart_ms": 1000}])
UNWIRED = Robot(delay_controller(WIDE_CHANNELS), [{}])


def image_builder(folders):
    """Gives a function that builds the images of a robot for a runtime, each only once."""
    built = {}

    def image(runtime, robot, place):
        key = runtime, robot.controller.hash, repr(robot.modules), place
        if key not in built:
            folder, modules = folders.mktemp("bench"), []
            for module in robot.modules:
                modules.append(module | {"board": runtime.board})
                if "hooks" in module:
                    modules[-1]["hooks"] = hooks = folder / f"hooks{runtime.hook_suffix}"
                    hooks.write_text(module["hooks"][runtime.hook_suffix])
            module = robot_of(folder, *modules, chained=True).modules[place]
            built[key] = runtime.build(robot.controller, module, folder)
        return built[key]

    return lambda runtime, robot: [
        image(runtime, robot, place) for place in robot.places or range(len(robot.modules))
    ]
