import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("how", ["connect", "a cluster that loses an executor"])
def test_spark_as_it_is_deployed(java, tmp_path, how):
    command = [sys.executable, Path(__file__).with_name("deployed.py"), how, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=240)
    assert done.stdout.split()[-1:] == ["agreed"], done.stderr[-4_000:]
