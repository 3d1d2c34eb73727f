import re
from pathlib import Path

import pytest

import nearkin as nk
from tools import api_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_examples_run(page, tmp_path, monkeypatch):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    monkeypatch.chdir(tmp_path)
    if page.name != "reading.md":  # its example names the reader's own files
        exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})


def test_the_api_reference_is_whole_and_up_to_date():
    assert api_reference.PAGE.read_text() == api_reference.page(), "run python tools/api_reference.py"
    assert set(nk.__all__) <= {name for entries in api_reference.GUIDES.values() for name in entries}
