"""The static files, held in memory. The styles go out as one file and the modules as another.

Fetching forty small files took a browser longer than working out and drawing a session of 2,000 frames.
"""

import posixpath
import re
from collections.abc import Mapping
from graphlib import TopologicalSorter
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

_FOLDER = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STYLE_IMPORT = re.compile(r'^@import "(.+)";$', re.MULTILINE)
_IMPORT = re.compile(r'^import (\{[\w, ]+\}) from "(.+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:const|class|function|async function) (\w+))", re.MULTILINE)


class Assets:
    def __init__(self) -> None:
        found = sorted(path for path in _FOLDER.rglob("*") if path.suffix in _TYPES)
        texts = {path.relative_to(_FOLDER).as_posix(): path.read_text("utf-8") for path in found}
        self._texts = texts | {
            "css/page.css": _STYLE_IMPORT.sub(lambda line: texts[f"css/{line[1]}"], texts["css/page.css"]),
            "js/main.js": joined({name: text for name, text in texts.items() if name.endswith(".js")}),
        }

    async def respond(self, request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in self._texts:
            raise HTTPException(404)
        return Response(self._texts[name], media_type=_TYPES[Path(name).suffix])


def joined(modules: Mapping[str, str]) -> str:
    """Each in a block of its own, behind those it imports. They may use only named imports, and no cycles."""
    needs = {name: [_resolved(name, path) for _, path in _IMPORT.findall(text)] for name, text in modules.items()}
    blocks = (_block(name, modules[name]) for name in TopologicalSorter(needs).static_order())
    return "\n".join(["const $modules = {};", *blocks])


def _block(name: str, text: str) -> str:
    exported = ", ".join(found for _, found in _EXPORT.findall(text))
    text = _IMPORT.sub(lambda line: f'const {line[1]} = $modules["{_resolved(name, line[2])}"];', text)
    text = _EXPORT.sub(r"\1", text)
    return f'{{ // {name}\n{text}$modules["{name}"] = {{ {exported} }};\n}}'


def _resolved(importer: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), path))
