"""The page's files. They are read once, so no request ever names a path on the disk."""

from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).with_name("page")
_TYPES = {  # not the system's table, which may call a script plain text
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
}


class PageFiles:
    def __init__(self) -> None:
        self._files = {
            path.relative_to(_FOLDER).as_posix(): (path.read_bytes(), _TYPES[path.suffix])
            for path in _FOLDER.rglob("*")
            if path.suffix in _TYPES
        }

    async def send(self, request: web.Request) -> web.Response:
        if (file := self._files.get(request.match_info.get("name", "index.html"))) is None:
            raise web.HTTPNotFound
        return web.Response(body=file[0], content_type=file[1], charset="utf-8")
