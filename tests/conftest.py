import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def datasets():
    """The folder of real data sets (see docs/data.md)."""
    folder = os.environ.get("NEARKIN_DATA")
    if not folder:
        pytest.skip("NEARKIN_DATA is not set")
    return Path(folder)
