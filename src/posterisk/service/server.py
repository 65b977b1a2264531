"""Run the HTTP service."""

import os
import socket
import sys

import uvicorn
from threadpoolctl import threadpool_limits

from posterisk.core.errors import PosteriskError
from posterisk.scoring.model import RiskModel
from posterisk.service.app import create_app, is_loopback

TOKEN_VARIABLE = "POSTERISK_TOKEN"
_SECONDS_TO_FINISH = 5  # for requests in hand when the service is stopped


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError, TypeError) as error:
        other = "port" if is_loopback(host) else "host or port"
        raise PosteriskError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another {other}."
        ) from error
    # Connections inherit this; without it each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(model: RiskModel, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Answer requests until interrupted. Port 0 takes any free port."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token and not is_loopback(host):
        raise PosteriskError(
            f"Other machines could reach {host!r}, so the service needs a bearer token. Put a long "
            f"random one in the environment variable {TOKEN_VARIABLE}, or keep the default host."
        )
    if not (token.isascii() and token.isprintable()):
        raise PosteriskError(f"{TOKEN_VARIABLE} cannot be sent in a header. Use plain ASCII.")
    # An access log would keep any patient's value that a client put in an address by mistake.
    config = uvicorn.Config(
        create_app(model, token),
        access_log=False,
        log_level="warning",
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    with listen(host, port) as listener, threadpool_limits(1):
        address = f"[{host}]" if ":" in host else host
        url = f"http://{address}:{listener.getsockname()[1]}"
        print(f"Serving {model.key} at {url} (Ctrl-C stops it)", file=sys.stderr, flush=True)
        uvicorn.Server(config).run(sockets=[listener])
