"""The `mdpkit` command. Each subcommand is a function, in a file of the same name."""

import io
import logging
import sys

from .app import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not sys.stderr.isatty():  # the notice that kernels are compiling is progress too
        logging.getLogger("mdpkit").addHandler(logging.NullHandler())
    app(prog_name="mdpkit")
