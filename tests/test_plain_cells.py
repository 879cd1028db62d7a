"""A world remembers which of its cells pay the step reward."""

import numpy as np
import pytest

import mdpkit as mk
from mdpkit.formats import toml_world


def painted_classic(cells):
    world = mk.example("classic")
    rewards = world.rewards.copy()
    rewards.flat[cells] = -0.5
    return world.replace(rewards=rewards)


def test_painted_cells_do_not_become_the_plain_ones(tmp_path):
    painted = painted_classic([0, 1, 2, 4, 6])
    mk.save(painted, tmp_path / "mud.toml")
    for world in painted, mk.load(tmp_path / "mud.toml"), painted.replace(slip=0, walls=[(1, 1)]):
        assert world.step_reward == -0.02
        assert world.replace(step_reward=-3).rewards.tolist() == [
            [-0.5, -0.5, -0.5, 1],
            [-0.5, 0, -0.5, -1],
            [-3, -3, -3, -3],
        ]


def test_mud_stays_mud_while_the_step_reward_passes_its_own():
    level = painted_classic([0, 1]).replace(step_reward=-0.5)
    level = toml_world.loads(toml_world.dumps(level.replace(rewards=level.rewards)))
    assert level.replace(step_reward=0).rewards[0].tolist() == [-0.5, -0.5, 0, 1]


def test_a_cell_that_is_painted_back_is_plain_again():
    classic = mk.example("classic")
    restored = painted_classic([0, 1]).replace(rewards=classic.rewards)
    assert np.array_equal(restored.plain, classic.plain)


def test_scaling_every_reward_scales_the_step_reward():
    painted = painted_classic([0, 1, 2, 4, 6])
    doubled = painted.replace(rewards=2 * painted.rewards)
    assert (doubled.step_reward, doubled.plain.tolist()) == (-0.04, painted.plain.tolist())


def test_plain_cells_may_be_listed():
    world = mk.GridWorld([[5, 5, 1]], plain=[(0, 2)], discount=0.9)
    assert world.step_reward == 1
    assert world.replace(plain=[(0, 0)], step_reward=2).rewards.tolist() == [[2, 5, 1]]
    none = world.replace(plain=[], step_reward=-7)
    assert toml_world.loads(toml_world.dumps(none)).step_reward == -7
    with pytest.raises(mk.ModelError, match="pay 5 and 1"):
        world.replace(plain=[(0, 1), (0, 2)])
