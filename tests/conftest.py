import os
import shutil
import signal

import pytest
from services import line_with, running
from support import EXAMPLE, STRETTO


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps the tests out of the developer's history, caches and Prefect profile."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("PREFECT_", "CARGO_PROFILE_")) or name.endswith("RUSTFLAGS"):
                patch.delenv(name)
        patch.setenv("STRETTO_HOME", str(tmp_path_factory.mktemp("stretto-home")))
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect-home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores Ctrl-C, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="module")
def ui():
    with running(*STRETTO, "ui", "--port", "0") as child:
        yield line_with(child, r"http://127\.0\.0\.1:\d+")
    assert child.returncode == 0


@pytest.fixture
def without_lto(monkeypatch):
    """For tests that build many tiny crates, where LTO would take nine tenths of the time."""
    monkeypatch.setenv("CARGO_PROFILE_RELEASE_LTO", "off")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "project", ignore=shutil.ignore_patterns("target", ".stretto"))
