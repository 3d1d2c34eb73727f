import gzip
import pickle
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin.errors import InputError
from nearkin.io import read
from nearkin.io.long_text import surveyed
from nearkin.io.options import Options

ROWS = 260  # more than the sample that settles the layout


def rows(pattern, count=ROWS):
    return "".join(pattern.format(i=i, day=i % 12 + 1) + "\n" for i in range(count))


def late(early, *cells):
    return "n;x\n" + rows("{i};" + early) + "".join(f"1;{cell}\n" for cell in cells) + rows("{i};" + early, 40)


TABLE = "name,n,x\n" + rows("w{i},{i},{i}.5")
ACCENTED = "name,n\n" + rows("w" * 300 + ",{i}") + "café,1\n"
FILES = {
    "plain": TABLE,
    "short": "a,b\n1,x\n2,y\nSource: z",
    "spaces": TABLE.replace(",", "   "),
    "one column": "t\n" + rows("red apple w{i}"),
    "CR": TABLE.replace("\n", "\r"),
    "CRLF": ACCENTED.replace("\n", "\r\n"),
    "BOM": ACCENTED.encode("utf-8-sig"),
    "UTF-16": ACCENTED.replace("\n", "\r\n").encode("utf-16"),
    "late UTF-8": ACCENTED,
    "late cp1252": ACCENTED.encode("cp1252"),
    "gzip": gzip.compress(ACCENTED.encode("cp1252")),
    "title": "Report\n\n" + TABLE,
    "no header": rows(",{i},w{i},"),
    "cells of many lines": "n,t\n" + rows('{i},"a\n\n""b"",\n{i}"'),
    "inch marks": "n,t\n" + rows('{i},"a\nb"') + rows('{i},5" nail\n1, "c,\nd" ', 30),
    "single quotes": "n,t\n" + rows("{i},'a, b'") + rows("{i},'a\nb'", 40),
    "escapes": "n,t\n" + rows('{i},"x \\"y\\" z"', 20) + rows("{i},a\\\\b"),
    "late stray quote": "n\tt\n" + rows('{i}\t"a"') + '1\t"open\n' + rows("{i}\tb"),
    "blank rows": TABLE + "\n" * 900 + ",,\n" * 400 + "z,1,2\n" + "\n" * 30,
    "short rows": TABLE + rows("w{i}\nv,1", 90) + "z,1,2,,\n",
    "like zlib": "f,n\n" + rows("x^{i},{i}"),
    "late unnamed column": "a,b,\n" + rows("{i},w,") + "1,w,z\n",
    "total": TABLE + f"Total,{sum(range(ROWS))},\n" + ",,\n" * 400,
    "total below numbers": "id,n\n" + rows("{i},1") + f"Total,{ROWS}\n\nSource: a survey\n",
    "false total": TABLE + "Total,5,\n",
    "footnotes": TABLE + "\n" + rows("# note {i}, with, commas, in a long line of many words", 15),
    "late decimal": late("{i}", "1.5"),
    "late text": late("{i}", *"abcdefg"),
    "much of one text": late("{i}", *["more"] * 40),
    "whole blocks of late text": "n;x\n" + rows("{i};{i}", 600) + rows("{i};a long word", 200),
    "whole blocks of early text": "n;x\n" + rows("{i};w{i}", 200) + rows("{i};2024-03-{day:02}", 600),
    "late zero": late("{i}", "007"),
    "late zero among decimals": late("{i}.5", "007"),
    "late zero and gap among decimals": late("{i}.5", "007", *["1.5"] * 200, "NA"),
    "late long integer": late("{i}", 2**63),
    "late gaps": late("{i}.5", "NaN", *["1.5"] * 200, "?"),
    "late first cell": late("", "2024-03-25"),
    "late decimal comma": late("1.234", "2,5"),
    "late thousands": late("1,234", "1,234,567"),
    "late currency": late("${i}", "€7"),
    "late day": late("{day}/02/2024", "25/03/2024"),
    "late month": late("{day}/02/2024", "03/25/2024"),
    "late time": late("2024-03-{day:02}", "2024-03-25 10:30"),
    "another column settles": "a;b\n" + rows("1,234;{i}") + "1,234;2,5\n",
    "truth values": late("true", "FALSE", "NA"),
    "NA among codes": late("NA", "FR", "ZA"),
    "NA among words": late("a long word {i}", "FR", "NA"),
    "word list": "w,n\n" + rows("w{i},1") + "null,1\n",
    "no word list": "w,n\n" + rows("w{i},1") * 2 + "null,1\n",
}
BAD = {
    "stray word": late("{i}", "oops"),
    "stray date": late("2024-03-{day:02}", "2024-02-30"),
    "strays that fill a block": "n;x\n" + rows("{i};{i}", 900) + rows("{i};" + "lost " * 20, 30),
    "stray in a total": "n;x\n" + rows("{i};2024-03-25") + "Total;5\n",
    "stray mark": late("{i}.5", "1,5"),
    "open date order": late("01/01/2024", "01/02/2024"),
    "open decimal mark": late("{i}", "1.234"),
    "long row": "Report\n\nn,t\n" + rows('{i},"a\nb"') + "1,2,3\n" + rows("{i},c"),
    "open quote": TABLE + '"z,1,2\n' + rows("w,{i},1"),
    "cut gzip": gzip.compress(TABLE.encode())[:-20],
    "empty": "",
    "blank": "\n\n",
    "header alone": "a,b\n",
    "binary": bytes(range(256)),
    "JSON": '{"a": 1}\n',
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def streamed(paths, block_bytes=600, **options):
    text = pickle.loads(pickle.dumps(surveyed(paths, Options(**options), block_bytes, [])))
    blocks = list(text.blocks())
    assert all(len(block) and list(block.schema.items()) == list(text.schema.items()) for block in blocks)
    assert text.count == sum(map(len, blocks))
    return pl.concat(blocks)


@pytest.mark.parametrize("name", FILES)
def test_blocks_make_the_table_that_read_gives(save, name):
    path = save(FILES[name])
    for block_bytes in (max(random.Random(name).randrange(300, 600), len(FILES[name]) // 15), 2**23):
        assert_frame_equal(streamed([path], block_bytes), read(path), check_exact=True)


@pytest.mark.parametrize("name", BAD)
def test_errors_are_those_of_read(save, name):
    path = save(BAD[name])
    with pytest.raises(InputError) as expected:
        read(path)
    with pytest.raises(InputError) as found:
        streamed([path])
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('x,"y\n' + TABLE + "Source: z\n", {"skip_lines": 1}),
        (TABLE, {"header": False, "text": ("column_2", "column_3")}),
        (late("{i}", "lost", "-1"), {"missing": ("lost", "-1")}),
        (late("1.234", "5"), {"decimal": ","}),
        (late("{day}/02/2024"), {"date_order": "mdy"}),
        (late("w{i}", "Łódź").encode("cp1250"), {"encoding": "cp1250"}),
    ],
    ids=range(6),
)
def test_options(save, content, options):
    path = save(content)
    assert_frame_equal(streamed([path], **options), read(path, **options))


@pytest.mark.parametrize("name", ["title", "late cp1252", "total", "footnotes", "blank rows", "late text", "late day"])
def test_notes_are_those_of_read(save, caplog, name):
    caplog.set_level("INFO", "nearkin")
    path, notes = save(FILES[name]), []
    read(path)
    surveyed([path], Options(), 2000, notes)
    assert caplog.messages == [f"{path}: {'; '.join(notes)}"]


@pytest.mark.parametrize(
    "name",
    [
        "iris/iris.data",
        "phishing/phishing.data",
        "adult/adult.data",
        "adult/adult.test",
        "penguins/penguins_raw.csv",
        "geonames/cities500.csv.gz",
        "wine_quality/winequality-red.csv",
        "howell/Howell1.csv",
        "titanic/titanic3.csv",
        "sms_spam/SMSSpamCollection",
    ],
)
def test_real_files(datasets, name):
    path = datasets / name
    assert_frame_equal(streamed([path], path.stat().st_size // 4), read(path), check_exact=True)


def test_blocks_are_small_and_come_again(save):
    text = surveyed([save(TABLE)], Options(), 300, [])
    sizes = [len(block) for block in text.blocks()]
    assert max(sizes) < 60
    assert sizes == [len(block) for block in text.blocks()]


def test_files_are_typed_together_and_aligned_by_name(save):
    first = save("n,day\n1,01/02/2024\n2,01/02/2024\n", "a.csv")
    second = save("day;n\n25/03/2024;2,5\n", "b.csv")
    whole = save("n;day\n1;01/02/2024\n2;01/02/2024\n2,5;25/03/2024\n")
    assert_frame_equal(streamed([first, second]), read(whole))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("a,c\n1,2\n", "no column 'b', but .*a.csv has one"),
        ("a,b,c\n1,2,3\n", "a column 'c', but .*a.csv has none"),
        ("b,a\n1,2\n3,x\n", "line 3, column 'a': 'x' is not a number"),
    ],
)
def test_the_file_at_fault_is_named(save, other, message):
    with pytest.raises(InputError, match=f"b.csv: .*{message}"):
        streamed([save("a,b\n1,2\n", "a.csv"), save(other, "b.csv")])


def test_a_late_byte_of_another_encoding_is_named_by_line(save):
    with pytest.raises(InputError, match=f"line {ROWS + 2} is not utf-8"):
        streamed([save(ACCENTED.replace("\n", "\r").encode("cp1252"))], 5000, encoding="utf-8")


def test_gzip_has_a_ratio_but_no_cap(save, monkeypatch):
    monkeypatch.setattr("nearkin.io.text.GZIP_FREE", 2**10)
    monkeypatch.setattr("nearkin.io.text.GZIP_MOST", 2**10)
    assert len(streamed([save(gzip.compress(TABLE.encode()))])) == ROWS
    with pytest.raises(InputError, match="gunzip"):
        streamed([save(gzip.compress(b"1\n" * 2**20))])


def test_an_open_quote_does_not_fill_memory(save, monkeypatch):
    monkeypatch.setattr("nearkin.io.cutting.LONGEST_CELL", 100)
    opened = "n\tt\n" + rows("{i}\ta") + '1\t"open\n' + rows("{i}\tb", 2000)
    for ending in ("", '1\t"quoted" words\n'):
        path = save(opened + ending)
        assert_frame_equal(streamed([path]), read(path))
    for content in (opened + 'shut"\n', opened.replace("\t", ",")):
        with pytest.raises(InputError, match=f"line {ROWS + 2} opens a quotation that does not end"):
            streamed([save(content)])


def test_a_changed_file_is_refused(save):
    text = surveyed([save(TABLE)], Options(), 600, [])
    save(TABLE + "z,1,2\n")
    with pytest.raises(InputError, match=r"data\.csv: the file has changed"):
        next(text.blocks())
