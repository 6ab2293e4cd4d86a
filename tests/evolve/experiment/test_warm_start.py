"""`search.start_from`: every search goes on from a stored controller."""

import json
import shutil

import pytest

from evoflash import api
from evoflash.common.errors import InputError
from evoflash.evolve.experiment.catalogue import ALGORITHMS, FAMILIES
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

OTHER_SEARCHES = [("mlp", "sep-cma-es"), ("mlp", "hill-climb"), ("dxnn", "genetic"), ("dxnn", "memetic")]
TASK = {"name": "coupled-pendulums", "modules": 2}
EXACT = {"vary_start": {"angle": 0}}  # so that a fitness does not depend on the seed


def evolved(out, family="mlp", seed=1, evaluations=120):
    search = {"evaluations": evaluations}
    return api.evolve(
        {"seed": seed, "task": TASK, "reality": EXACT, "controller": {"family": family}, "search": search},
        out,
    )


def onward(start, **search):
    return {
        "seed": 5,
        "task": TASK,
        "reality": EXACT,
        "search": {"start_from": str(start), "evaluations": 1, **search},
    }


@pytest.fixture
def start(tmp_path):
    return evolved(tmp_path / "first").path


@pytest.mark.parametrize(("family", "algorithm"), [(family, None) for family in FAMILIES] + OTHER_SEARCHES)
def test_scores_the_start_first_and_resumes_exactly(family, algorithm, tmp_path):
    first = evolved(tmp_path / "first", family)
    experiment = onward(first.path, **({"algorithm": algorithm} if algorithm else {}))
    assert api.evolve(experiment, tmp_path / "parts").controller.hash == first.controller.hash
    api.evolve(experiment, tmp_path / "parts", ["search.evaluations=170"])
    parts = api.evolve(experiment, tmp_path / "parts", ["search.evaluations=330"])
    whole = api.evolve(experiment, tmp_path / "whole", ["search.evaluations=330"])
    assert whole.records[0] == (1, first.fitness)
    assert whole.fitness >= first.fitness
    assert (parts.path.read_bytes(), parts.module_steps) == (whole.path.read_bytes(), whole.module_steps)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_search_itself_begins_at_the_start(algorithm, tmp_path):
    """Its first batch changes with the start file, although the seed is the same."""
    family = {"neat": "neat", "hormone-ga": "ahhs", "memetic": "dxnn", "genetic": "dxnn"}.get(
        algorithm, "mlp"
    )
    batches = []
    for seed in (1, 2):
        first = evolved(tmp_path / str(seed), family, seed)
        run = Evolution(load_experiment(onward(first.path, algorithm=algorithm)))
        batches.append([run.space.to_plain(genome) for genome in run.search.ask()])
        if algorithm.endswith("-es"):
            gaps = run.search.ask() - first.controller.genome
            assert gaps.std() == pytest.approx(run.space.step_size / 10, rel=0.1)
        else:
            assert batches[-1][0] == first.controller.genome
    assert all(one != other for one, other in zip(*batches, strict=True))


def test_neat_gives_new_genes_new_numbers(tmp_path):
    search = {"evaluations": 1500, "add_node": 0.5, "add_link": 0.5}
    first = api.evolve(
        {"task": TASK, "reality": EXACT, "controller": {"family": "neat"}, "search": search}, tmp_path
    )
    old = len(first.controller.genome["nodes"])
    run = Evolution(load_experiment(onward(first.path, **search | {"evaluations": 801})))
    run.finish()
    topologies = [genome.topology for genome in run.search.ask()]
    assert max(len(topology.nodes) for topology in topologies) > old > 4
    for topology in topologies:
        assert len(topology.places) == len(topology.nodes)
        assert len(set(topology.innovations)) == len(topology.links)


def test_a_path_counts_from_where_it_is_written(start, tmp_path, monkeypatch):
    file = tmp_path / "next.toml"
    file.write_text('[task]\nname = "coupled-pendulums"\n[search]\nstart_from = "first/controller.json"\n')
    monkeypatch.chdir(start.parent)
    loaded = load_experiment(file)
    for source in (file, loaded):
        for overrides in (["search.start_from=controller.json"], ["task.name=coupled-pendulums"]):
            assert load_experiment(source, overrides).start.digest == loaded.start.digest


def test_a_changed_start_file_is_noticed_and_a_lost_one_is_not_missed(start, tmp_path):
    result = api.evolve(onward(start, evaluations=50), tmp_path / "next")
    shutil.copy(evolved(tmp_path / "other", seed=2).path, start)
    with pytest.raises(InputError, match=r"search\.start_digest was"):
        api.evolve(onward(start, evaluations=90), tmp_path / "next")
    with pytest.raises(InputError, match=r"not the controller that search\.start_digest names"):
        load_experiment(result.controller.experiment)
    start.unlink()
    assert api.evaluate(result.path).fitness == result.fitness


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("controller.family=rnn", "has controller.family = 'mlp', but this experiment has 'rnn'"),
        ("controller.hidden=4", "has controller.hidden = 20, but this experiment has 4"),
        ("task.modules=1", "its input 11 is message_from_left .* this task's is absent"),
        ("task.velocities=false", "its input 7 is speed_left .* this task's is message_from_left"),
        ("search.start_from=nowhere.json", "search.start_from: cannot read"),
        ("search.start_from=3", "search.start_from: should be a valid string"),
        ("search.algorithm=neat", "needs controller.family"),
    ],
)
def test_a_mismatch_is_named(start, tmp_path, override, message):
    with pytest.raises(InputError, match=message):
        api.evolve(onward(start), tmp_path / "next", [override])
    assert not (tmp_path / "next").exists()


@pytest.mark.parametrize(
    ("genome", "message"),
    [
        (None, "does not store"),
        *((wrong, "does not give its circuit") for wrong in ([0.0] * 344, [1], {}, "x")),
    ],
)
def test_a_genome_must_be_the_circuits_own(start, tmp_path, genome, message):
    start.write_text(json.dumps(json.loads(start.read_text()) | {"genome": genome}))
    with pytest.raises(InputError, match=message):
        api.evolve(onward(start), tmp_path / "next")
