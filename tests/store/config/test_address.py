import subprocess
import sys
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.store.config.address import checked_url, without_secrets


@pytest.mark.parametrize(
    ("typed", "checked", "shown"),
    [
        ("RTSP://cam.local/live", "rtsp://cam.local/live", "rtsp://cam.local"),
        ("rtsp://me:p@ss@cam:554/a", "rtsp://me:p%40ss@cam:554/a", "rtsp://cam:554"),
        ("rtsp://me:p%40ss@cam/a", "rtsp://me:p%40ss@cam/a", "rtsp://cam"),
        ("rtsp://me:a/b#c?@cam/a", "rtsp://me:a%2Fb%23c%3F@cam/a", "rtsp://cam"),
        ("http://[::1]:80/flv?password=x", "http://[::1]:80/flv?password=x", "http://[::1]:80"),
        ("rtsps://cam:7441/TOKEN", "rtsps://cam:7441/TOKEN", "rtsps://cam:7441"),
    ],
)
def test_a_url_works_as_typed_and_only_its_host_is_shown(typed, checked, shown):
    assert (checked_url(typed), without_secrets(typed)) == (checked, shown)
    assert checked_url(checked) == checked


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("rstp://me:hunter2@cam", "must start with rtsp://"),
        ("rtsp://me:hunter2/stream", "no valid host"),
        ("rtsp://me:12/hunter2@cam/a", "where the password ends"),
        ("rtsp://me:x@hunter2/y@cam/a", "where the password ends"),
        ("http://cam/a?password=x@hunter2", "where the password ends"),
    ],
)
def test_an_unclear_url_is_refused_without_being_quoted(typed, complaint):
    with pytest.raises(ValueError, match=complaint) as caught:
        checked_url(typed)
    assert "hunter2" not in str(caught.value)
    assert without_secrets(typed) == "URL"


@given(st.text("a1:/?#@[] é", max_size=8))
def test_no_password_is_taken_for_the_host(password):
    url = f"rtsp://me:{password}@cam/live"
    assert without_secrets(url) in ("rtsp://cam", "URL")
    with suppress(ValueError):
        parts = urlsplit(checked_url(url))
        assert (parts.hostname, unquote(parts.password)) == ("cam", password)


def test_the_process_list_loses_the_password_and_nothing_else():
    script = (
        "import sys; from earmark.store.config.address import hide_from_process_list as hide; "
        "hide(sys.argv[1]); print(open('/proc/self/cmdline').read())"
    )
    shown = subprocess.check_output([sys.executable, "-c", script, "rtsp://me:hunter2@cam/a", "-x"], text=True)
    assert [argument.strip() for argument in shown.split("\0")[3:5]] == ["rtsp://cam", "-x"]
