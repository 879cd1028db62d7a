"""The explorer in a notebook, where requests travel over the kernel's own channel."""

from typing import Any

import anywidget

from ..examples import grids
from ..model import Model
from . import assets
from .service import Service, warm_up


class Explorer(anywidget.AnyWidget):
    _esm = assets.widget_script("start-widget.js")

    def __init__(self, world: Model | None = None) -> None:
        service = Service(grids.classic(), "classic") if world is None else Service(world, "world")
        super().__init__()
        self._service = service
        self.on_msg(self._answer)
        warm_up()

    @property
    def world(self) -> Model:
        """The world as it has been edited."""
        return self._service.world

    def _answer(self, _widget: object, envelope: Any, buffers: list[memoryview]) -> None:
        self.send(envelope, [self._service.answer(bytes(buffers[0]))])
