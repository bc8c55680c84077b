"""Logging in to a real Mosquitto, and TLS."""

import pytest
from bridged_daemon import online
from rigs.loopback import self_signed
from rigs.running_daemon import wait_until

from earmark.errors import ConfigError


def test_a_refused_login_is_explained_and_the_mended_file_is_used(server, bridged, tmp_path, caplog):
    login, file = ("pi", "gehe:im ü#"), tmp_path / "login"
    server.start(login=login)
    file.write_text("pi\nmistyped\n")
    bridged(credentials_file=str(file))
    wait_until(lambda: f"It needs a login: {file}" in caplog.text)
    file.write_bytes("\ufeffpi\r\ngehe:im ü#\r\n\r\n".encode())
    online(server, login=login)
    assert "mistyped" not in caplog.text and "gehe" not in caplog.text


def test_tls_needs_a_trusted_certificate_of_the_right_name(server, bridged, tmp_path, caplog):
    certificate, key = self_signed(tmp_path)
    server.start(f"certfile {certificate}", f"keyfile {key}")
    for options, complaint in [
        ({"tls": True}, "is not trusted: self"),
        ({"ca_file": str(certificate)}, "is not trusted: IP address mismatch"),
        ({}, "Check that mqtt.port and mqtt.tls suit it"),
    ]:
        daemon = bridged(**options)
        wait_until(lambda complaint=complaint: complaint in caplog.text)
        daemon.stop()
    assert server.watch(ca_file=certificate).messages == []
    bridged(ca_file=str(certificate), broker_host="localhost")
    online(server, ca_file=certificate)


@pytest.mark.parametrize(
    ("key", "content", "complaint"),
    [
        ("credentials_file", None, "No such file"),
        ("credentials_file", b"pi:hunter2\n", "must hold two lines"),
        ("credentials_file", "pi\nhunter2".encode("utf-16"), "Save it as UTF-8"),
        ("ca_file", None, "No such file"),
        ("ca_file", b"hunter2", "holds no certificate"),
    ],
)
def test_a_bad_file_is_refused_at_the_start(bridged, tmp_path, key, content, complaint):
    if content:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(ConfigError, match=complaint) as caught:
        bridged(**{key: str(tmp_path / "file")})
    assert f"mqtt.{key}" in str(caught.value) and "hunter2" not in str(caught.value)
