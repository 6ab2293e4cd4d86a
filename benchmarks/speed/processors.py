"""The kernels compiled for older processors: their speed, and that no bit changes."""

from clock import one_core, table
from workloads import DOUBLE_POLE, experiment, pendulums, through_command

PROCESSORS = {
    "This processor": {},
    "AVX2 (`haswell`)": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""},
    "SSE2 (`generic`)": {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
}
CASES = {
    **{f"3 carts, {family}": (pendulums(3), family, 8000) for family in ("mlp", "c-honn-wp", "neat")},
    **{f"3 carts, {family}": (pendulums(3), family, 2000) for family in ("esn", "ahhs")},
    "double pole": (DOUBLE_POLE, None, 20_000),
}


def report():
    with one_core():
        table(
            "Without AVX-512: module-steps a second in a whole run",
            ["Experiment", *PROCESSORS, "Bits"],
            rows(),
        )


def rows():
    for name, (task, family, evaluations) in CASES.items():
        runs = []
        for environment in PROCESSORS.values():
            through_command(experiment(task, family, 1), **environment)  # compiles
            runs.append(through_command(experiment(task, family, evaluations), **environment).json)
        same = len({(run["hash"], run["fitness"], run["module_steps"]) for run in runs}) == 1
        yield (
            name,
            *(f"{run['module_steps'] / run['seconds'] / 1e6:.1f}M" for run in runs),
            "same" if same else "**differ**",
        )
