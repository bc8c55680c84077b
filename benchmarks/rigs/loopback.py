"""What the tests' own servers on loopback need."""

import contextlib
import itertools
import os
import socket
import subprocess

from rigs import needs


def _candidates():
    """Below the ports that the kernel hands out, in a range of each pytest worker's own: none comes twice."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    return (15_000 + 2000 * (worker % 8) + (os.getpid() * 37 + k) % 2000 for k in itertools.count())


_PORTS = _candidates()


def free_port():
    for port in _PORTS:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def self_signed(folder):
    """The certificate and key files of a server named localhost."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost"
    options = ["-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate]
    subprocess.run([needs.program("openssl"), *request.split(), *options], check=True, capture_output=True)
    return certificate, key
