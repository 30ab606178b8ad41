"""What the runner makes up for in a container, whose image may know neither its user nor any authority."""

import os
import tempfile

TERMINALS = "SOUNDSTAGE_TERMINALS"
"""Tells the command inside which of `stdout` and `stderr` end at a terminal."""

_SYSTEM_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def settle_in() -> None:
    if not os.access(os.environ.get("HOME", ""), os.W_OK):
        os.environ["HOME"] = tempfile.mkdtemp(prefix="home-")
    os.environ.setdefault("USER", "soundstage")


def find_certificates() -> None:
    import ssl

    import certifi

    paths = ssl.get_default_verify_paths()
    if not (paths.cafile or paths.capath):
        found = os.path.isfile(_SYSTEM_CERTIFICATES)
        os.environ["SSL_CERT_FILE"] = _SYSTEM_CERTIFICATES if found else certifi.where()
