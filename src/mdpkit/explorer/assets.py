"""Join the front end's modules and style sheets, so that a page needs no other file."""

import base64
import functools
import hashlib
import html
import json
import re
from importlib.resources import files
from string import Template

_STATIC = files(__package__) / "static"
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
_STYLE_SHEETS = ("theme.css", "layout.css", "controls.css", "lane.css", "panels.css")


@functools.cache
def script(entry: str) -> str:
    """`entry` and all that it imports, as one module. Their top-level names must all differ."""
    sources: dict[str, str] = {}

    def include(name: str) -> None:
        if name not in sources:
            source = _read(name)
            for imported in _IMPORT.findall(source):
                include(imported)
            sources[name] = f"// {name}\n{_IMPORT.sub('', source)}"

    include(entry)
    styles = json.dumps("".join(map(_read, _STYLE_SHEETS)))
    return "\n".join([f"const STYLES = {styles};", *sources.values()])


def page(entry: str, title: str, recording: bytes = b"") -> str:
    """A whole HTML page, whose policy lets it run its own script and reach only its own server."""
    source = script(entry)
    return Template(_read("page.html")).substitute(
        title=html.escape(title),
        digest=base64.b64encode(hashlib.sha256(source.encode()).digest()).decode(),
        recording=base64.b64encode(recording).decode(),
        script=source,
    )


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")
