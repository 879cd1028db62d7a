"""Read a world from an uploaded file's contents.

This does not use `load`, because some of its formats name other files, which it would then read.
"""

from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from ..formats import movingai, toml_world
from ..formats.files import naming, read_text
from ..formats.settings import DEFAULT_DISCOUNT
from ..model import GridWorld, ModelError

SUFFIXES = (".toml", ".txt", ".map")


def read_upload(name: str, contents: bytes) -> GridWorld:
    suffix = PurePath(name).suffix.lower()
    with naming(name), TemporaryDirectory() as folder:
        if suffix not in SUFFIXES:
            raise ModelError(
                f"The page opens {', '.join(SUFFIXES)} files. For a grid in another format, "
                "run: mdpkit explore FILE"
            )
        copy = Path(folder, "upload")
        copy.write_bytes(contents)
        text = read_text(copy)
        if suffix == ".toml":
            return toml_world.loads(text)
        if movingai.recognises(text):
            return movingai.loads(text, {"goal": _first_ground(text)})
        return GridWorld.from_text(text, discount=DEFAULT_DISCOUNT)


def _first_ground(text: str) -> list[tuple[int, int]]:
    """A Moving AI map has no goal, so it gets one that the user can then paint elsewhere."""
    rows = text.lower().partition("map")[2].split()
    return [(row, cells.index(".")) for row, cells in enumerate(rows) if "." in cells][:1]
