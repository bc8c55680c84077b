"""What the page's tests do to it in either browser."""

import re

from rigs import needs
from rigs.running_daemon import wait_until

needs.module("playwright", extra="test")

from axe_playwright_python.sync_playwright import Axe  # noqa: E402
from playwright.sync_api import expect  # noqa: E402

__all__ = [
    "assert_in_plain_view",
    "assert_usable_by_all",
    "button",
    "disturb",
    "expect",
    "keep",
    "open_class",
    "start_teaching",
    "tap_twice",
]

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
# A word is broken if it lies on two lines although it would fit on one line of its card.
_BROKEN_WORDS = """() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
  while (texts.nextNode()) {
    const text = texts.currentNode, range = new Range();
    if (!text.parentElement.checkVisibility() || text.parentElement.closest(".unseen")) continue;
    for (const { 0: word, index } of text.data.matchAll(/(?<!\\S)\\p{L}+/gu)) {
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      const pieces = [...range.getClientRects()].filter(({ width }) => width);
      if (pieces.length > 1 && pieces.reduce((sum, { width }) => sum + width, 0) < 0.7 * innerWidth) broken.push(word);
    }
  }
  return broken;
}"""
_IS_UNCOVERED = """(one) => {
  const { left, right, top, bottom } = one.getBoundingClientRect();
  return [top + 2, bottom - 2].every((y) => one.contains(document.elementFromPoint((left + right) / 2, y)));
}"""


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


def keep(row):
    """Despite any warning. Returns what the page says once it is learnt."""
    button(row, "Keep").click()
    expect(row.locator(".keep")).to_have_text(re.compile("Kept|Keep anyway"))
    if row.locator(".keep").inner_text() != "Kept":
        row.locator(".keep").click()
    expect(row.locator(".note")).to_contain_text("It is in effect now.")
    return row.locator(".note").inner_text()


def tap_twice(target, pause_ms=250):
    """On one spot, whatever is there the second time."""
    target.click(trial=True)
    box, page = target.bounding_box(), target.page
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(pause_ms)
    page.mouse.move(0, 0)


def assert_in_plain_view(target):
    expect(target).to_be_in_viewport(ratio=0.99)
    wait_until(lambda: target.evaluate(_IS_UNCOVERED))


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
        faults = page.evaluate(_OVERFLOWING) + page.evaluate(_BROKEN_WORDS)
        assert not faults, faults
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
