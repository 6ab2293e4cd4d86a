"""Blind steering of the example bodies under defaults, on seeds that played no part in tuning.

python benchmarks/bodies/steering.py [BODY ...]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from follow import errors

from evoflash import api

EXAMPLES = Path(__file__).parents[2] / "examples"
RUNS = (
    ("forward", 9001), ("turn", 9001), ("steer", 9011), ("steer", 9012), ("steer", 9013),
)  # fmt: skip


def row(body, goal, seed):
    overrides = ["task.feedback=[]", f"task.goal={goal}", f"seed={seed}"]
    with TemporaryDirectory() as out:
        began = time.process_time()
        result = api.evolve(EXAMPLES / body / "experiment.toml", out, overrides, threads=1)
        spent, task = time.process_time() - began, result.controller.experiment["task"]
        if goal == "steer":
            speed, turn = errors(EXAMPLES / body / "body.toml", result.path)
            outcome = f"{speed:.1%} of {task['top_speed']} m/s, {turn:.1%} of {task['top_turn']} rad/s"
        else:
            outcome = f"{result.fitness / task['seconds']:.2f} {'m/s' if goal == 'forward' else 'rad/s'}"
    return body, goal, seed, outcome, f"{result.fitness:.3f}", f"{result.fast_fitness:.3f}", f"{spent:.0f} s"


def main(bodies):
    print("| Body | Goal | Seed | Reach, or RMS errors | MuJoCo | Fast engine | CPU |\n" + "|---" * 7 + "|")
    for body in bodies:
        for goal, seed in RUNS:
            print(f"| {' | '.join(map(str, row(body, goal, seed)))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ("spider", "snake", "hexapod"))
