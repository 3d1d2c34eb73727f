import pytest

from nearkin.io import read


@pytest.fixture
def load(tmp_path):
    """Save text or bytes as a file, and read that."""

    def load(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, **options)

    return load


@pytest.fixture
def columns(load):
    """Like `load`, with the table as a dictionary of lists."""
    return lambda content, **options: load(content, **options).to_dict(as_series=False)
