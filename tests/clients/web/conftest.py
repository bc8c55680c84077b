"""The server alone, and the page in Chromium and in Firefox in front of the real daemon."""

import pytest
from live_room import live_room
from rigs import needs
from rigs.loopback import free_port
from rigs.running_daemon import PATIENCE_S
from web_server import client_of, served


@pytest.fixture
def config(tmp_path):
    (tmp_path / "config.yaml").write_text(f"web: {{listen: {free_port()}}}\n")
    return tmp_path / "config.yaml"


@pytest.fixture
def client(config):
    return client_of(config)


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
    settings = {"host": "hall", "web": {"listen": free_port()}, "keep": {"clips": True}}
    with live_room(tmp_path_factory.mktemp("room"), **settings) as room, served(room.config, browser) as site:
        site.room = room
        yield site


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
