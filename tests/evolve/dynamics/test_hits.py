from itertools import combinations, combinations_with_replacement

import mujoco
import numpy as np
import pytest

from evoflash.common.jit.vectors import LANES

from support.dynamics import Lanes
from support.random_bodies import SHAPES, random_body, random_state

UNSURE = 1e-4  # m


def verdicts(model, pairs, rounds):
    """Ours, and MuJoCo's least distance."""
    lanes, random, hits, distances = Lanes(model, pairs), np.random.default_rng(0), [], []
    for _ in range(rounds):
        states = [random_state(model, random) for _ in range(LANES)]
        lanes.load(states)
        lanes.advance()
        hits += lanes.hit.tolist()
        for data in states:
            mujoco.mj_forward(model, data)
            listed = [contact.dist for contact in data.contact if sorted(contact.geom) in pairs]
            distances.append(min(listed, default=1))
    is_sure = np.abs(distances) > UNSURE
    return np.array(hits)[is_sure], np.array(distances)[is_sure]


def two_solids(first, second):
    joints = "".join(
        f'<joint type="{kind}" axis="{axis}"/>'
        for kind in ("slide", "hinge")
        for axis in ("1 0 0", "0 1 0", "0 0 1")
    )
    corners = " ".join(map(str, np.random.default_rng(0).uniform(-0.04, 0.04, 180)))
    forms = [
        'type="mesh" mesh="rock"' if shape == "mesh" else f'type="{shape}" size=".03 .06 .02"'
        for shape in (first, second)
    ]
    return mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <default><geom margin=".001"/></default>
          <asset><mesh name="rock" vertex="{corners}"/></asset>
          <worldbody>
            <body><freejoint/><geom {forms[0]}/><body>{joints}<geom {forms[1]}/></body></body>
          </worldbody>
          <option><flag filterparent="disable"/></option>
        </mujoco>""")


@pytest.mark.parametrize(("first", "second"), list(combinations_with_replacement(SHAPES, 2)))
def test_two_shapes_hit_where_mujoco_lists_a_penetrating_contact(first, second):
    hits, distances = verdicts(two_solids(first, second), [[0, 1]], rounds=24)
    assert 0.1 < hits.mean() < 0.9
    assert hits.tolist() == (distances < 0).tolist()


def test_only_the_given_pairs_of_a_tree_count():
    model = random_body(3, floor=None, affinity=1, flag='filterparent="disable"')
    welds = model.body_weldid[model.geom_bodyid]
    pairs = [[a, b] for a, b in combinations(range(model.ngeom), 2) if welds[a] != welds[b]][4::7]
    hits, distances = verdicts(model, pairs, rounds=12)
    assert 0.1 < hits.mean() < 0.9
    assert hits.tolist() == (distances < 0).tolist()
