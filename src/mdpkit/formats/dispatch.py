"""Choose the format for a file, by its name and then by what it holds."""

from pathlib import Path
from typing import Any

from ..model import GridWorld, Model, ModelError
from . import movingai, results, toml_world, umb
from .files import PathLike, atomic_write, check_readable, naming, read_text
from .settings import DEFAULT_DISCOUNT, FOR_GRIDS, accept


def load(path: PathLike, **settings: Any) -> Any:
    """Read a model."""
    return load_model(path, **settings)


def load_model(path: PathLike, **settings: Any) -> Model:
    file = Path(path)
    settings = {name: value for name, value in settings.items() if value is not None}
    with naming(path):
        check_readable(file)
        if file.suffix.lower() == ".umb":
            return umb.load(file, settings)
        text = read_text(file)
        if file.suffix.lower() == ".toml":
            return toml_world.loads(text, **settings)
        if movingai.recognises(text):
            return movingai.loads(text, settings)
        accept(settings, FOR_GRIDS, "a grid world")
        return GridWorld.from_text(text, **{"discount": DEFAULT_DISCOUNT, **settings})


def save(thing: Model | results.Answer, path: PathLike) -> None:
    suffix = Path(path).suffix.lower()
    if isinstance(thing, Model) and suffix == ".umb":
        return umb.save(thing, path)
    if isinstance(thing, GridWorld) and suffix == ".toml":
        text = toml_world.dumps(thing)
    elif not isinstance(thing, Model) and suffix == ".json":
        text = results.to_json(thing)
    else:
        raise ModelError(f"Cannot save this as {suffix}.")
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
