"""The page in Chromium and in Firefox, served by `earmark web`, in front of the real daemon."""

import subprocess
from types import SimpleNamespace

import needs
import pytest
from live_room import live_room
from loopback import free_port, listens
from running_daemon import EARMARK, PATIENCE_S, wait_until

from earmark.clients.web.access import load_secret


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    needs.module("flask", extra="web")
    needs.module("playwright", extra="test")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        if request.param == "chromium":
            options = {"args": ["--force-prefers-reduced-motion", "--disable-gpu"]}  # animations cost much CPU here
            yield playwright.chromium.launch(executable_path=needs.program("chromium"), **options)
        else:  # this channel speaks WebDriver BiDi, so it needs no patched Firefox
            options = {"channel": "moz-firefox", "firefox_user_prefs": {"ui.prefersReducedMotion": 1}}
            yield playwright.firefox.launch(executable_path=needs.program("firefox-esr"), **options)


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    port = free_port()
    with live_room(tmp_path_factory.mktemp("room"), host="hall", web={"listen": port}, keep={"clips": True}) as room:
        url, secret = f"http://127.0.0.1:{port}/", load_secret(room.config)
        with subprocess.Popen([*EARMARK, "web", "-c", room.config], stderr=subprocess.PIPE, text=True) as server:
            try:
                wait_until(lambda: listens(port))
                context = browser.new_context(viewport={"width": 360, "height": 740}, has_touch=True, locale="en-GB")
                context.set_default_timeout(PATIENCE_S * 1000)
                yield SimpleNamespace(room=room, url=url, secret=secret, link=f"{url}#{secret}", tab=context.new_page())
            finally:
                server.terminate()
            (log,) = server.stderr.readlines()
            assert url in log
            assert secret not in log
            assert server.wait() == 0


@pytest.fixture
def page(site):
    """One tab serves every test, loaded afresh, with no take left from the last."""
    page, errors, urls = site.tab, [], []
    listeners = {"pageerror": lambda error: errors.append(error), "request": lambda request: urls.append(request.url)}
    for event, listener in listeners.items():
        page.on(event, listener)
    page.goto(site.link)
    page.locator("#board").wait_for()
    yield page
    page.mouse.move(0, 0)
    page.goto("about:blank")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    options = {"headers": {"Authorization": f"Bearer {site.secret}"}}
    for take in page.request.get(f"{site.url}api/takes", **options).json()["takes"]:
        page.request.delete(f"{site.url}api/takes/{take['token']}", **options)
    assert errors == []
    ours = (site.url, f"blob:{site.url}", "about:blank")
    assert [url for url in urls if not url.startswith(ours) or site.secret in url.partition("#")[0]] == []
