"""Robot files, and a controller whose every output depends on every input."""

import json

import numpy as np

from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.circuit import Circuit
from evoflash.circuit.controller import Controller
from evoflash.circuit.interpreter.machine import Machine
from evoflash.firmware.hardware.robot_file import load_robot

from support.random_circuits import random_mlp_controller


def talking_controller(seed=3):
    """Sensors `a` and `b`, the actuator `motor`, and one message each way, every 20 ms."""
    plain = random_mlp_controller(seed, 4, 6, 3)
    wide, out = plain.interface.inputs[0].range, plain.interface.outputs[0].range
    sensors = [Channel(name=name, range=wide) for name in "ab"]
    interface = Interface(
        (
            *sensors,
            *(
                Channel(name=f"from_{side}", range=wide, role="message", side=side)
                for side in ("left", "right")
            ),
        ),
        (
            Channel(name="motor", range=out, role="actuator"),
            *(Channel(name=f"to_{side}", range=out, role="message", side=side) for side in ("left", "right")),
        ),
    )
    return Controller(Circuit(interface, plain.circuit.operations), period=0.02)


def simulated_chain(controller, sensors):
    """The simulator's (step, module, channel) outputs for (step, module, sensor) values."""
    interface, modules = controller.interface, len(sensors[0])
    width, machine = interface.message_width, Machine(controller.circuit, owners=[0] * modules)
    first, flags = len(interface.actuators), [[m > 0, m < modules - 1] for m in range(modules)]
    outputs = [np.zeros((modules, len(interface.outputs)), int)]
    for row in sensors:
        from_left, from_right = np.zeros((2, modules, width), int)
        from_left[1:] = outputs[-1][:-1, first + width :]
        from_right[:-1] = outputs[-1][1:, first : first + width]
        parts = [row, from_left, from_right, *([flags] if interface.has_link_flags else [])]
        outputs.append(np.array(machine.step(np.hstack(parts))))
    return np.array(outputs[1:])


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value if isinstance(value, int | list) else str(value))


def robot_of(folder, *modules, chained=False):
    lines = []
    for index, module in enumerate(modules):
        links = {"left": index - 1, "right": index + 1} if chained else {}
        links = {side: id for side, id in links.items() if 0 <= id < len(modules)}
        lines += ["[[module]]", *(f"{key} = {_toml(value)}" for key, value in (module | links).items())]
    (folder / "robot.toml").write_text("\n".join(lines))
    return load_robot(folder / "robot.toml")
