"""Serve the explorer to this machine's browser, and to nobody else."""

import os
import socket
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ..model import ModelError
from . import assets
from .service import MOST_REQUEST_BYTES, Service

LOOPBACK = "127.0.0.1"
# A browser keeps a page's work by its address, so a server that restarts must get the same one.
USUAL_PORTS = range(8642, 8652)
_PACKET = "application/octet-stream"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def make_app(service: Service) -> Starlette:
    """Two routes, neither of which reads a file: the whole page, and its requests."""
    html = assets.page("start-page.js", "mdpkit explorer")

    async def page(request: Request) -> Response:
        _refuse_other_sites(request)
        return HTMLResponse(html, headers=_HEADERS)

    async def ask(request: Request) -> Response:
        _refuse_other_sites(request)
        # Another site cannot send this type without a browser first asking our leave.
        if request.headers.get("content-type") != _PACKET:
            raise HTTPException(415, f"Send {_PACKET}.")
        reply = await run_in_threadpool(service.answer, await _limited_body(request))
        return Response(reply, media_type=_PACKET, headers=_HEADERS)

    # Any other Host is some site's name, which its owner has pointed at this machine.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    return Starlette(
        routes=[Route("/", page), Route("/ask", ask, methods=["POST"])], middleware=[hosts]
    )


def listen(port: int | None) -> socket.socket:
    """A socket on loopback. Port 0 stands for any free one, and None for a usual one if it can."""
    if port is None:
        for usual in USUAL_PORTS:
            with suppress(ModelError):
                return listen(usual)
        return listen(0)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise ModelError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Choose another, or leave it out to get a free one."
        ) from None
    # Connections inherit this. Without it, a small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(service: Service) -> uvicorn.Server:
    """Start it with `run(sockets=[listen(port)])`."""
    return uvicorn.Server(
        uvicorn.Config(
            make_app(service),
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=2,
        )
    )


def _refuse_other_sites(request: Request) -> None:
    own = f"http://{request.headers['host']}"
    if request.headers.get("origin", own) != own:
        raise HTTPException(403, "The explorer answers only its own page.")


async def _limited_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_REQUEST_BYTES:
                raise HTTPException(413, f"A request may hold {MOST_REQUEST_BYTES >> 20} MiB.")
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut off.") from None
    return bytes(body)
