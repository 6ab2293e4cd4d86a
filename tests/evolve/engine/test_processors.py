import json
import os
import subprocess
import sys

SCRIPT = """
import json
from evoflash.evolve.run.evolution import Evolution
from evoflash.evolve.experiment.experiment import load_experiment

results = []
for controller in ({"family": "c-honn-wp"}, {"family": "esn"}, {"family": "dxnn", "plasticity": "oja"}):
    tables = {"task": {"name": "coupled-pendulums", "modules": 3}, "controller": controller}
    run_state = Evolution(load_experiment(tables, ["search.evaluations=300"])).finish()
    results.append([run_state.records, run_state.module_steps])
print(json.dumps(results))
"""


def results(**environment):
    command = [sys.executable, "-P", "-c", SCRIPT]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def test_kernels_for_a_processor_without_wide_vectors_give_the_same_bits():
    assert results(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == results()
