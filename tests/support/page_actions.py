"""What the page's tests do to it in either browser."""

from rigs import needs

needs.module("playwright", extra="test")

from axe_playwright_python.sync_playwright import Axe  # noqa: E402
from playwright.sync_api import expect  # noqa: E402

__all__ = ["assert_usable_by_all", "button", "disturb", "expect", "open_class", "start_teaching"]

_DISTURB = """([pattern, how]) => {
  window.realFetch ??= fetch;
  window.fetch = async (url, options) => {
    if (!new RegExp(pattern).test(url)) return realFetch(url, options);
    if (how === "offline") throw new TypeError("offline");
    if (how === "delayed") await new Promise((resolve) => (window.release = resolve));
    const response = await realFetch(url, options);
    if (how === "lost") throw new TypeError("lost");
    if (how !== "stalled") return response;
    return new Promise((_, reject) => (options.signal.onabort = reject));
  };
}"""
_OVERFLOWING = """() => [...document.querySelectorAll("body *")].filter((one) =>
  one.checkVisibility() && !one.closest(".week, .unseen") && one.getBoundingClientRect().right > innerWidth + 1
).map((one) => one.outerHTML.slice(0, 80))"""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def open_class(page, name):
    row = page.locator(f'.taught li[data-key="{name}"]')
    row.locator("summary").click()
    return row


def start_teaching(page, kind, name):
    button(page, "Teach a sound").click()
    page.get_by_role("radio", name=kind).check()
    page.locator("#name").fill(name)


def disturb(page, pattern="$^", how=""):
    """Requests that match are "offline", "delayed" until `release()`, or have their reply "lost" or "stalled"."""
    page.evaluate(_DISTURB, [pattern, how])


def assert_usable_by_all(page):
    """By the rules of axe in both colour schemes, and with text at twice its size."""
    for scheme in ("dark", "light") if page.context.browser.browser_type.name == "chromium" else ():
        page.emulate_media(color_scheme=scheme)
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
    for size in ("200%", ""):
        page.evaluate("size => document.documentElement.style.fontSize = size", size)
        assert page.evaluate(_OVERFLOWING) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
