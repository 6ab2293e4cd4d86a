"""Whole runs on bodies, from the command's start to its exit, beside `mujoco.rollout` on the same model."""

import time
from concurrent.futures import ThreadPoolExecutor

from body_rollouts import LANES, PROCESSORS, SECONDS, gaits, in_mujoco, walker_mjcf
from clock import EXAMPLES, judged, one_core, scratch, table
from workloads import SEED, through_command

from evoflash.evolve.tasks.mujoco.source import load_spec

TARGET, TWO_THREADS, MEGABYTES, COMPILATION = 10, 1.8, 1000, 20
PERIOD, SHORT_RUN = 0.02, 6000
SPIDER = EXAMPLES / "spider/body.toml"


def experiment(file, goal, evaluations):
    task = {"name": "mujoco", "file": str(file), "goal": goal}
    return {
        "seed": SEED,
        "task": task,
        "reality": {},
        "controller": {},
        "search": {"evaluations": evaluations},
    }


def mujoco_speed(file):
    """Simulated seconds in a second, at best, on random gaits."""
    model, spent = load_spec(file).compile(), []
    run = in_mujoco(model, gaits(model))
    for _ in range(3):
        began = time.perf_counter()
        run()
        spent.append(time.perf_counter() - began)
    return LANES * SECONDS / min(spent)


def against_mujoco(files):
    for environment in PROCESSORS.values():
        through_command(experiment(SPIDER, "steer", 1), **environment)  # compiles
    for name, file in files.items():
        for goal in ("forward", "steer"):
            cells = []
            for environment in PROCESSORS.values():
                theirs, run = (
                    mujoco_speed(file),
                    through_command(experiment(file, goal, SHORT_RUN), **environment),
                )
                ratio = run.json["module_steps"] * PERIOD / run.seconds / theirs
                cells.append(judged(f"{run.seconds:.0f} s ({ratio:.0f}x)", ratio >= TARGET))
            scores = f"{run.json['fitness']:.3g}, {run.json['fast_fitness']:.3g}"
            yield (
                name,
                f"`{goal}`",
                *cells,
                judged(f"{run.megabytes:.0f} MB", run.megabytes < MEGABYTES),
                scores,
            )


def the_spider():
    whole, brief = experiment(SPIDER, "steer", 20_000), experiment(SPIDER, "steer", 1)
    one, two = through_command(whole, 1), through_command(whole, 2)
    assert one.json["hash"] == two.json["hash"]
    yield "One thread", f"{one.seconds:.0f} s"
    yield "One thread with AVX2", f"{through_command(whole, **PROCESSORS['AVX2']).seconds:.0f} s"
    for name, ratio in {
        "evolving": one.json["seconds"] / two.json["seconds"],
        "start to exit": one.seconds / two.seconds,
    }.items():
        yield f"Two threads against one, {name}", judged(f"{ratio:.2f}x", ratio >= TWO_THREADS)
    with ThreadPoolExecutor() as pool:  # all that this machine's two cores can give
        beside = max(run.seconds for run in pool.map(through_command, [whole, whole]))
    yield "Two separate runs at once, against one after the other", f"{2 * one.seconds / beside:.2f}x"
    with scratch() as cache:
        cold, warm = (through_command(brief, EVOFLASH_CACHE=str(cache)).seconds for _ in range(2))
    yield "First compilation", judged(f"{cold - warm:.0f} s", cold - warm < COMPILATION)


def report():
    with scratch() as folder, one_core():
        files = {"`examples/spider`": SPIDER}
        for legs in (4, 6):
            file = files[f"Boxes, {legs} legs of 3"] = folder / f"{legs}.xml"
            file.write_text(walker_mjcf(legs, (0.04, 0.07, 0.09), "box"))
        header = ["Body", "Goal", *PROCESSORS, "Memory", "Fitness in MuJoCo, and in the engine"]
        table(f"Whole runs of {SHORT_RUN:,} evaluations (target: {TARGET}x)", header, against_mujoco(files))
    table("The steered spider, under defaults", ["Run", "Result"], the_spider())
