"""The `mdpkit` command. Subcommands are in `commands/`, and the flags they share are here."""

import io
import logging
import sys
import warnings
from contextlib import nullcontext

from ..model import ModelError
from .app import BAD_INPUT, app
from .scale import as_one_rank
from .terminal import complain


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not sys.stderr.isatty():  # the notice that kernels are compiling is progress too
        logging.getLogger("mdpkit").addHandler(logging.NullHandler())
    # Gymnasium warns of an old id, in colour, just before the error that says the same.
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="gymnasium")
    try:
        # Not left to Typer, whose own complaints must be printed only once too.
        with as_one_rank() if "--mpi" in sys.argv else nullcontext():
            app(prog_name="mdpkit")
    except ModelError as error:  # MPI is not installed
        complain(error)
        sys.exit(BAD_INPUT)
