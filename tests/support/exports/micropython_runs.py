"""Runs exported MicroPython: on the real interpreter, and in CPython under a 32-bit board's integer rules."""

import ast
import json
import subprocess
from array import array

from support.tools import require

# For each module: steps from a new controller, then again after a reset with one array for both arguments.
DRIVER = """
import gc, json, micropython, sys
from array import array

def run(controller, rows, inputs, outputs, count):
    answers = []
    for row in rows:
        for i, value in enumerate(row):
            inputs[i] = value
        micropython.heap_lock()
        try:
            controller.step(inputs, outputs)
            checksum = controller.checksum()
        finally:
            micropython.heap_unlock()
        answers.append(list(outputs[:count]) + [checksum])
    return answers

def growth(controller, both):
    before = gc.mem_alloc()
    controller.step(both, both)
    return gc.mem_alloc() - before

for line in open("jobs"):
    name, rows = json.loads(line)
    module = __import__(name)
    controller, count = module.Controller(), module.OUTPUTS
    first = run(controller, rows, array("h", rows[0]), array("h", [0] * count), count)
    controller.reset()
    both = array("h", [0] * (module.INPUTS + count))
    assert run(controller, rows, both, both, count) == first, name + " differs after a reset"
    assert growth(controller, both) == 0, name + " leaves garbage"
    print(json.dumps(first))
    del sys.modules[name]
"""


def micropython(folder, script):
    require("micropython")
    command = ["micropython", "-X", "heapsize=32M", "-c", script]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def on_interpreter(folder, jobs):
    """Each job is a module's text and rows of inputs. Gives, for each row, the outputs and the checksum."""
    for index, (text, _) in enumerate(jobs):
        (folder / f"job{index}.py").write_text(text, encoding="utf-8")
    lines = (json.dumps([f"job{index}", rows]) for index, (_, rows) in enumerate(jobs))
    (folder / "jobs").write_text("\n".join(lines))
    result = micropython(folder, DRIVER)
    assert result.returncode == 0, result.stderr or result.stdout[-2000:]
    return [json.loads(line) for line in result.stdout.splitlines()]


def small_int(value):
    """What a 32-bit MicroPython holds without allocating."""
    if type(value) is not int or not -(2**30) <= value < 2**30:
        raise OverflowError(f"{value} is no small integer")
    return value


class _IntegerRules(ast.NodeTransformer):
    """Passes every literal and every result through `small_int`."""

    def visit_AugAssign(self, node):
        return ast.Assign(
            [node.target], self.visit(ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value))
        )

    def visit_BinOp(self, node):
        return ast.Call(ast.Name("small_int", ast.Load()), [self.generic_visit(node)], [])

    def visit_Constant(self, node):
        if isinstance(node.value, int | float):
            small_int(node.value)
        return node


def with_small_integers(text, rows):
    tree = _IntegerRules().visit(ast.parse(text))
    module = {"small_int": small_int}
    exec(compile(ast.fix_missing_locations(tree), "export", "exec"), module)
    controller, outputs = module["Controller"](), array("h", [0] * module["OUTPUTS"])
    answers = []
    for row in rows:
        controller.step(array("h", row), outputs)
        answers.append([*outputs, controller.checksum()])
    return answers
