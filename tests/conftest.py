import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from nearkin.search import plain

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def datasets():
    """The folder of real data sets (see docs/data.md)."""
    folder = os.environ.get("NEARKIN_DATA")
    if not folder:
        pytest.skip("NEARKIN_DATA is not set")
    return Path(folder)


@pytest.fixture
def kernels(monkeypatch):
    """Send even the smallest search through the compiled kernels."""
    monkeypatch.setattr(plain, "TINY", 0)
    monkeypatch.setattr(plain, "allowance", plain.Allowance(0))


@pytest.fixture(params=["plain", "kernels"])
def route(request, monkeypatch):
    """Run a test once in NumPy and once in the kernels."""
    if request.param == "kernels":
        request.getfixturevalue("kernels")
    else:
        monkeypatch.setattr(plain, "TINY", float("inf"))
