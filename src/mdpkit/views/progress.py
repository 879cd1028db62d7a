"""A progress bar on standard error, for a terminal and a long wait only."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 0.4


@contextmanager
def waiting(task: str) -> Iterator[Callable[[str, float | None], None]]:
    """Show that `task` is under way. Gives a function that takes a note and the share done."""
    if not sys.stderr.isatty():
        yield lambda note, share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    bar = Progress(
        TextColumn(task),
        BarColumn(30),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_interactive,
    )
    job = bar.add_task("", total=None)
    delay = threading.Timer(QUIET_SECONDS, bar.start)
    delay.start()
    try:
        yield lambda note, share: bar.update(
            job, description=note, completed=share, total=None if share is None else 1
        )
    finally:
        delay.cancel()
        delay.join()
        bar.stop()
