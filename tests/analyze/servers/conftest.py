import os
import socket
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def real():
    """Where the make targets have put the servers. They start none outside the namespace."""
    assert os.environ.get("STEPDIFF_TEST_ISOLATED"), "run these tests by their make targets"
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes and socket.gethostname() == "localhost"
    return Path(os.environ["REAL"])
