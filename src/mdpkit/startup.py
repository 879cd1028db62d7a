"""Let Ctrl-C end the `mdpkit` command quietly while it is still importing.

Python imports the whole package before any of the command's code runs, so the package imports
this first. In any other program it does nothing.
"""

import os
import signal
import sys

NOT_SOLVED = 3
INTERRUPTED = "Interrupted before there was a result."


def finish() -> None:
    """From here on the command catches `KeyboardInterrupt`, and has files to tidy."""
    if signal.getsignal(signal.SIGINT) is _stop:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _stop(*_: object) -> None:
    # An exception could be turned into an ImportError by the library that is loading.
    print(f"mdpkit: {INTERRUPTED}", file=sys.stderr, flush=True)
    os._exit(NOT_SOLVED)


def _is_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # Python has yet to put the module's path here
        return sys.orig_argv[-len(sys.argv)] in ("mdpkit", "-mmdpkit")
    script = getattr(sys.modules.get("__main__"), "__file__", None) or ""
    return os.path.basename(script) == "mdpkit" or "mdpkit.exe" in script


if _is_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _stop)
