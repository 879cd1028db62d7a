"""`mdpkit explore`."""

import contextlib
import threading
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated

import typer

from ...model.errors import missing_extra
from ..models import ModelOptions

# Enough to load cached kernels. Compiling them takes longer, and goes on behind the page.
_WARM_UP_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class WorldOptions(ModelOptions):
    name: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="Any model that solve takes. A grid world can be painted."
        ),
    ] = "classic"


def explore(
    source: WorldOptions,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default, the first free from 8642.")
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Just print the address.")
    ] = False,
) -> None:
    """Paint a grid world, and watch a model being solved, on a local page."""
    import webbrowser

    try:
        from ...explorer import server
    except ModuleNotFoundError as error:
        raise missing_extra("The explorer", error.name, "explorer") from None
    from ...explorer.service import Service, warm_up

    service = Service(source.load(), PurePath(source.name).stem)
    # Ctrl-C is the ordinary way to stop.
    with server.listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        warm_up().join(_WARM_UP_SECONDS)
        address = f"http://{server.LOOPBACK}:{listener.getsockname()[1]}/"
        print(f"The explorer is at {address} (Ctrl-C stops it)", flush=True)
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.make_server(service).run(sockets=[listener])
