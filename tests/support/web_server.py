"""The page's server, in this process or as `earmark web`."""

import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from rigs import needs
from rigs.loopback import listens
from rigs.running_daemon import EARMARK, PATIENCE_S, wait_until

from earmark.clients.web.access import load_secret
from earmark.store.config.settings import load_config


def client_of(config):
    """Flask's test client, with the secret."""
    needs.module("flask", extra="web")
    from earmark.clients.web.app import create_app

    client = create_app(load_config(config)).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {load_secret(config)}"
    return client


@contextmanager
def served(config, browser, env=None):
    """The running command, and a phone's tab. On leaving it checks that the log holds the address and no more."""
    port = load_config(config).web.port
    url, secret = f"http://127.0.0.1:{port}/", load_secret(config)
    with subprocess.Popen([*EARMARK, "web", "-c", config], stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            wait_until(lambda: listens(port))
            context = browser.new_context(viewport={"width": 360, "height": 740}, has_touch=True, locale="en-GB")
            context.set_default_timeout(PATIENCE_S * 1000)
            yield SimpleNamespace(server=server, url=url, secret=secret, link=f"{url}#{secret}", tab=context.new_page())
        finally:
            server.terminate()
        (log,) = server.stderr.readlines()
        assert url in log
        assert secret not in log
        assert server.wait() == 0
