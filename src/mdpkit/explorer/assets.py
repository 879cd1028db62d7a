"""Put the front end's modules into a page or a widget, so that neither needs another file."""

import base64
import html
import json
import re
import secrets
from importlib.resources import files
from string import Template

_STATIC = files(__package__) / "static"
_IMPORT = re.compile(r'(?<= from ")\./([\w-]+\.js)(?=";)')
_STYLE_SHEETS = ("theme.css", "layout.css", "controls.css", "lane.css", "panels.css")


def page(entry: str, title: str, recording: bytes = b"") -> str:
    """A whole HTML page, whose policy lets it run its own modules and reach only its own server."""
    urls = {
        name: "data:text/javascript;base64," + base64.b64encode(source.encode()).decode()
        for name, source in _modules(entry).items()
    }
    return Template(_read("page.html")).substitute(
        title=html.escape(title),
        nonce=secrets.token_urlsafe(),
        recording=base64.b64encode(recording).decode(),
        imports=json.dumps({"imports": urls}),
        entry=entry,
    )


def widget_script(entry: str) -> str:
    """One module that exports what `entry` does by default."""
    loading = f"load({json.dumps(_modules(entry))}, {json.dumps(entry)})"
    return f"{_read('loader.js')}\nexport default (await {loading}).default;\n"


def _modules(entry: str) -> dict[str, str]:
    """`entry` and all that it imports. They import by bare name, as a data URL has no folder."""
    styles = json.dumps("".join(map(_read, _STYLE_SHEETS)))
    sources, wanted = {"styles.js": f"export const STYLES = {styles};"}, [entry]
    while wanted:
        if (name := wanted.pop()) not in sources:
            source = _read(name)
            sources[name] = _IMPORT.sub(r"\1", source) + f"//# sourceURL={name}\n"
            wanted += _IMPORT.findall(source)
    return sources


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")
