"""Where the command's text goes."""

import shutil
import sys
from dataclasses import replace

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


def complain(message: object) -> None:
    lines = map(inert, str(message).split("\n"))
    print("mdpkit: " + "\n".join(lines), file=sys.stderr)
