"""The page's server: its guards, its files and its errors."""

import logging
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn
from urllib.parse import unquote

import msgspec
from flask import Flask, Response, abort, request
from waitress import server
from werkzeug.exceptions import HTTPException

from ...errors import ConfigError, EarmarkError, RecordingError
from ...store.config.settings import Config
from ...store.sounds.removal import KEPT_DAYS, purge_removals
from .access import is_own_host, is_secret
from .asking import asking_routes
from .controlling import controlling_routes
from .drafts import Drafts
from .history import history_routes
from .managing import managing_routes
from .metrics import render_metrics
from .site import Site
from .teaching import teaching_routes
from .uploads import PIECE_BYTES
from .watching import watching_routes

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_THREADS = 8
_MINUTES_A_DAY = 24 * 60


def create_app(config: Config) -> Flask:
    """Only the config's path and `web.listen` are kept: each request reads the rest afresh."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 4096  # an upload raises it for itself
    site, drafts = Site(config), Drafts()
    for routes in (watching_routes, controlling_routes, history_routes, managing_routes, asking_routes):
        app.register_blueprint(routes(site), url_prefix="/api")
    app.register_blueprint(teaching_routes(site, drafts), url_prefix="/api")
    threading.Thread(target=_forget_old_audio, args=[site, drafts], daemon=True).start()

    @app.before_request
    def guard() -> None:
        host = request.headers.get("Host", "")
        if not is_own_host(host, config.web):
            abort(403, "That is not a name of this machine. Use a link that `earmark web --link` prints.")
        if request.origin not in (None, f"http://{host}", f"https://{host}"):
            abort(403, "Requests from other sites are refused.")
        # The page's own files are open, since they hold nothing of the house and it is they that ask for the secret.
        if request.endpoint not in ("page", "static"):
            offered = request.authorization.token if request.authorization else None
            if not is_secret(config.path, unquote(offered or "")):
                abort(401, "Send the secret that `earmark web --link` prints as: Authorization: Bearer SECRET")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if response.status_code == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(render_metrics(site.control), content_type="text/plain; version=0.0.4; charset=utf-8")

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(EarmarkError)
    @app.errorhandler(msgspec.DecodeError)
    def failed(error: Exception) -> Response:
        is_users = isinstance(error, ConfigError | RecordingError | msgspec.DecodeError)
        return Response(str(error), 400 if is_users else 503, mimetype="text/plain")

    return app


def _forget_old_audio(site: Site, drafts: Drafts) -> NoReturn:
    while True:
        with suppress(EarmarkError):  # the card may be read-only
            purge_removals(site.path, KEPT_DAYS)
        for _ in range(_MINUTES_A_DAY):
            time.sleep(60)
            drafts.forget_old()
            site.uploads.forget_old()


def create_server(config: Config) -> server.BaseWSGIServer | server.MultiSocketServer:
    """Bound, but not serving yet."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a busy moment is not worth the journal
    host, port = config.web.host, config.web.port
    listen = f"{'*' if host == '::' else f'[{host}]' if ':' in host else host}:{port}"
    try:
        return server.create_server(
            create_app(config),
            listen=listen,
            threads=_THREADS,
            ident="earmark",
            max_request_body_size=2 * PIECE_BYTES,
            # Past these sizes waitress would put audio in a temporary file.
            inbuf_overflow=sys.maxsize,
            outbuf_overflow=sys.maxsize,
            outbuf_high_watermark=PIECE_BYTES,
        )
    except (OSError, ValueError) as error:
        # Not a ConfigError: at boot the address may simply not be there yet, and systemd should try again.
        raise EarmarkError(
            f"Cannot listen on {listen}: {getattr(error, 'strerror', error)}. "
            f"Stop whatever has that port, or change web.listen in {config.path}."
        ) from None
