import gzip

import pytest

from nearkin.errors import InputError

TEXT = "name,n\nJosé Señor,1\ncafé,2\n"
TABLE = {"name": ["José Señor", "café"], "n": [1, 2]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(columns, encoding, end):
    assert columns(TEXT.replace("\n", end).encode(encoding)) == TABLE


def test_gzip_is_known_by_content(columns):
    assert columns(gzip.compress(TEXT.encode())) == TABLE


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("👨\u200d🎨 ✅", "utf-8"), ("café", "cp1252"), ("5 € each", "cp1252"), ("Müller", "cp1252")],
)
@pytest.mark.parametrize("rows_above", [1, 60_000])
def test_one_unusual_cell(load, word, encoding, rows_above):
    assert load(("n,word\n" + "1,x\n" * rows_above + f"2,{word}\n").encode(encoding))["word"][-1] == word


def test_a_given_encoding_is_used_and_checked(columns):
    content = "city,n\nŁódź,1\n".encode("cp1250")
    assert columns(content, encoding="cp1250")["city"] == ["Łódź"]
    with pytest.raises(InputError, match="line 2 is not utf-8"):
        columns(content, encoding="utf-8")


def test_gzip_that_grows_beyond_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr("nearkin.io.text.GZIP_FREE", 2**20)
    with pytest.raises(InputError, match=r"over 1 MiB.*gunzip"):
        load(gzip.compress(b"1\n" * 2**20))
