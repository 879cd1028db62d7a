"""Where the command's text goes."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from typing import Any, TextIO, cast

from ..views.text.page import Facts, Page
from ..views.wording import inert


class Report:
    """Blocks of text on standard output, with a blank line between each two."""

    def __init__(self, *, xy: bool = False, full: bool = False) -> None:
        page = Page(xy=xy, full=full, ascii_only=not sys.stdout.encoding.lower().startswith("utf"))
        # With no terminal to fit, as in a pipe or a file, lines are never broken.
        self.page = replace(page, width=shutil.get_terminal_size((page.width, 0)).columns)
        self._gap = ""

    def show(self, *blocks: str | Facts) -> None:
        for block in filter(None, blocks):
            text = block if isinstance(block, str) else self.page.facts(block)
            print(self._gap + text, flush=True)
            self._gap = "\n"


@contextmanager
def outliving_reader() -> Iterator[None]:
    """Go on, printing to nowhere, once the reader of standard output has seen enough."""
    with redirect_stdout(cast(TextIO, _Unbreakable(sys.stdout))):
        yield


class _Unbreakable:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def complain(message: object) -> None:
    lines = map(inert, str(message).split("\n"))
    print("mdpkit: " + "\n".join(lines), file=sys.stderr)
