"""Answer the front end's requests, however they arrive."""

import functools
import threading
from pathlib import PurePath
from typing import Any

import numpy as np

from .. import examples
from ..formats import toml_world
from ..model import GridWorld, Model, ModelError
from ..model.inputs import whole
from . import pictures
from .history import History
from .packets import pack, unpack
from .runs import METHODS, Run, StaleError
from .uploads import SUFFIXES, read_upload
from .worlds import LONGEST_SIDE, MOST_CELLS, describe, editable, read_world

MOST_REQUEST_BYTES = 16 << 20
_MOST_PAGES = 4
_GRID_EXAMPLES = [name for name in examples.NAMES if hasattr(examples.grids, name)]

Message = dict[str, Any]


class Service:
    """Keeps the world that was last edited, and the latest run of each open page."""

    def __init__(self, world: Model, title: str) -> None:
        self.world, self._title = editable(world), title
        self._runs: dict[str, Run] = {}
        self._lock = threading.Lock()

    def answer(self, packet: bytes) -> bytes:
        try:
            return pack(self._answer(unpack(packet)))
        except StaleError:
            return pack({"stale": True})
        except ModelError as error:
            return pack({"error": str(error)})
        except (LookupError, TypeError, ValueError) as error:
            return pack({"error": f"The request makes no sense ({error!r}). Reload the page."})

    def _answer(self, request: Message) -> Message:
        match request["ask"]:
            case "hello":
                return self._hello()
            case "example":
                world = editable(examples.example(request["name"]))
                return {"world": describe(world, request["name"])}
            case "open":
                name, contents = request["name"], np.ravel(request["contents"]).tobytes()
                world = editable(read_upload(name, contents))
                return {"world": describe(world, PurePath(name).stem)}
            case "save":
                return {"text": toml_world.dumps(read_world(request["world"]))}
            case "solve":
                return self._solve(request)
            case "advance":
                return self._run(request).advance()
            case "picture":
                return self._run(request).lanes[request["lane"]].picture(request["number"])
            case "choices":
                world = self._run(request).world
                return {
                    "choices": pictures.backup_terms(world, world.states.number(request["state"]))
                }
            case "walk":
                return self._walk(request)
            case other:
                raise ModelError(f"The explorer cannot {other!r}. Reload the page.")

    def _hello(self) -> Message:
        return {
            "world": describe(self.world, self._title),
            "examples": {name: examples.SUMMARIES[name] for name in _GRID_EXAMPLES},
            "limits": {"cells": MOST_CELLS, "side": LONGEST_SIDE, "bytes": MOST_REQUEST_BYTES},
            "suffixes": SUFFIXES,
        }

    def _solve(self, request: Message) -> Message:
        page, world = str(request["page"]), read_world(request["world"])
        run = Run(whole("The ticket", request["ticket"]), world, request["lanes"])
        with self._lock:
            if page in self._runs:
                if self._runs[page].ticket > run.ticket:
                    raise StaleError
                self._runs.pop(page).wanted = False
            if len(self._runs) == _MOST_PAGES:
                self._runs.pop(next(iter(self._runs))).wanted = False
            self._runs[page] = run
            self.world, self._title = world, str(request["world"]["title"])
        return run.begin()

    def _run(self, request: Message) -> Run:
        run = self._runs.get(request["page"])
        if run is None or run.ticket != request["ticket"]:
            raise StaleError
        return run

    def _walk(self, request: Message) -> Message:
        lane, number = self._run(request).lanes[request["lane"]], request["number"]
        policy = lane.showing(number).up_to(number)[-1].solution.policy
        world = lane.world
        if request["state"] is not None:
            world = world.replace(start=request["state"])
        return pictures.walk(world, policy, np.random.default_rng())


@functools.cache
def warm_up() -> threading.Thread:
    """Load or compile in the background the kernels that the first edits would wait for."""

    def solve_samples() -> None:
        for side, discount in ((4, 0.9), (48, 0.9), (48, 1.0)):
            rewards = np.full((side, side), -1.0)
            world = GridWorld(rewards, terminals=[(0, 0)], slip=0.2, discount=discount)
            for method in METHODS:
                run = Run(0, world, [{"method": method, "discount": discount, "theta": 0.01}])
                run.begin()
                run.advance()
            History(world, None).advance()

    thread = threading.Thread(target=solve_samples, name="mdpkit-warm-up", daemon=True)
    thread.start()
    return thread
