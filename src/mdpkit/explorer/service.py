"""Answer the front end's requests, however they arrive."""

import functools
import threading
from pathlib import PurePath

import numpy as np

from .. import examples
from ..model import GridWorld, Model, ModelError
from ..model.inputs import whole
from .catalogue import Catalogue
from .history import Message
from .methods import SOLVERS
from .packets import pack, unpack
from .runs import MOST_STATES_IN_VIEWS, Lane, Run, StaleError
from .sums import outcome_table
from .uploads import SUFFIXES, read_upload
from .worlds import LONGEST_SIDE, MOST_CELLS

MOST_REQUEST_BYTES = 64 << 20
_MOST_PAGES = 4


class Service:
    """Keeps the world that was last edited, and the latest run of each open page."""

    def __init__(self, world: Model, title: str) -> None:
        self._catalogue = Catalogue()
        self._opened = self._catalogue.offer(world, title)
        self.world, self._described = world, self._opened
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
                return self._hello(latest=request["latest"])
            case "ping":
                return {"alive": True}
            case "example":
                name = request["name"]
                return {"world": self._catalogue.offer(examples.example(name), name)}
            case "open":
                name, contents = request["name"], np.ravel(request["contents"]).tobytes()
                world = read_upload(name, contents)
                return {"world": self._catalogue.offer(world, PurePath(name).stem)}
            case "solve":
                return self._solve(request)
            case "advance":
                return self._run(request).advance()
            case "picture":
                if request["pin"]:
                    self._run(request).pin(request["number"])
                return self._lane(request).picture(request["number"], request["view"])
            case "read":
                return self._lane(request).read(request["number"])
            case "state":
                run, state = self._run(request), whole("The state", request["state"])
                optima = [lane.optimal_value(state) for lane in run.lanes]
                return {"table": outcome_table(run.model, state, state + 1), "optima": optima}
            case "walk":
                return self._lane(request).walk(request["number"], request["state"])
            case other:
                raise ModelError(f"The explorer cannot {other!r}. Reload the page.")

    def _hello(self, *, latest: bool) -> Message:
        """A page that cannot keep its own work goes on from the `latest` edit."""
        limits = {"cells": MOST_CELLS, "side": LONGEST_SIDE, "bytes": MOST_REQUEST_BYTES}
        return {
            "world": self._described if latest else self._opened,
            "examples": examples.SUMMARIES,
            "limits": limits | {"views": MOST_STATES_IN_VIEWS},
            "suffixes": SUFFIXES,
        }

    def _solve(self, request: Message) -> Message:
        page, world = str(request["page"]), self._catalogue.read(request["world"])
        run = Run(whole("The ticket", request["ticket"]), world, request["lanes"])
        run.pin(request["pin"])
        with self._lock:
            if page in self._runs:
                if self._runs[page].ticket > run.ticket:
                    raise StaleError
                self._runs.pop(page).wanted = False
            if len(self._runs) == _MOST_PAGES:
                self._runs.pop(next(iter(self._runs))).wanted = False
            self._runs[page] = run
            self.world, self._described = world, request["world"]
        return run.begin()

    def _run(self, request: Message) -> Run:
        run = self._runs.get(request["page"])
        if run is None or run.ticket != request["ticket"]:
            raise StaleError
        return run

    def _lane(self, request: Message) -> Lane:
        return self._run(request).lanes[request["lane"]]


@functools.cache
def warm_up() -> threading.Thread:
    """Load or compile in the background the kernels that the first edits would wait for."""

    def solve_samples() -> None:
        for side, discount in ((4, 0.9), (48, 0.9), (48, 1.0)):
            rewards = np.full((side, side), -1.0)
            world = GridWorld(
                rewards, terminals=[(0, 0)], start=(1, 1), slip=0.2, discount=discount
            )
            for method in SOLVERS:
                run = Run(0, world, [{"method": method, "discount": discount, "theta": 0.01}])
                run.begin()
                run.advance()

    thread = threading.Thread(target=solve_samples, name="mdpkit-warm-up", daemon=True)
    thread.start()
    return thread
