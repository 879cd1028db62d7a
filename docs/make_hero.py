"""Draw the picture in the README."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage

import mdpkit as mk

start, goal = (720, 70), (130, 1120)
land = ndimage.gaussian_filter(np.random.default_rng(9).normal(size=(800, 1250)), 26)
waters, _ = ndimage.label(land < 0.7 * land.std())
rewards = np.full(land.shape, -1.0)
rewards[goal] = 0
sea = mk.GridWorld(
    rewards,
    walls=waters != waters[goal],
    terminals=[goal],
    start=start,
    moves=8,
    slip=0.3,
    discount=1,
)
route = mk.solve(sea)
world = mk.example("classic")
methods = {"Value iteration": mk.ValueIteration(), "Policy iteration": mk.PolicyIteration()}

figure = plt.figure(figsize=(12.4, 5.8), layout="constrained")
large, small = figure.subfigures(1, 2, width_ratios=(2.2, 1))
chart, (grid, curves) = large.subplots(), small.subplots(2, height_ratios=(1.25, 1))
mk.plot.values(route, chart, colorbar=False)
mk.plot.paths(mk.simulate(sea, route, episodes=1), chart)
mk.plot.values(mk.solve(world), grid, colorbar=False)
mk.plot.convergence({name: mk.iterate(world, how) for name, how in methods.items()}, curves)
chart.set(title="A million cells, eight slippery moves", xticks=[], yticks=[])
grid.set(title="The textbook grid", xticks=[], yticks=[])
curves.set(title="A proven bound at every step", ylabel="")
figure.savefig(Path(__file__).parent / "images" / "hero.png", dpi=130)
