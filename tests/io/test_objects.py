import gzip
import json
from datetime import date

import pytest

from nearkin.errors import InputError

ROWS = [{"n": 1, "v": [1, 2], "o": {"p": {"q": "x"}}, "d": "2024-03-25"}, {"n": 2.5, "v": [0.5], "o": None}]
LINES = "".join(json.dumps(row) + "\n\n" for row in ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.jsonl", LINES), ("t.ndjson.gz", gzip.compress(LINES.encode())), ("t.json", json.dumps(ROWS, indent=1))],
    ids=range(3),
)
def test_lists_stay_and_objects_flatten(columns, name, content):
    table = {"n": [1, 2.5], "v": [[1, 2], [0.5]], "o.p.q": ["x", None], "d": [date(2024, 3, 25), None]}
    assert columns(content, name=name) == table


def test_a_late_key_is_kept(load):
    assert load('{"a": 1}\n' * 2000 + '{"b": true}', "t.jsonl").row(-1) == (None, True)


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([1, "2", "NA"], [1, 2, None]),
        ([" 1.5 ", "", "2"], [1.5, None, 2]),
        ([2**64, 1], [str(2**64), "1"]),
        ([1.234, float("nan")], [1.234, None]),
        ([[], None, ["x"]], [[], None, ["x"]]),
        ([[{"b": 1}], [{"c": "x"}]], [[{"b": 1, "c": None}], [{"b": None, "c": "x"}]]),
    ],
)
def test_mixed_values(columns, values, cells):
    assert columns(json.dumps([{"a": value} for value in values]), name="t.json") == {"a": cells}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"a": 1', "line 3 is not valid JSON"),
        ("7", "line 3 is not an object"),
        ('{"a": 1, "a": 2}', "line 3, an object has the key 'a' twice"),
        ('{"a": "lost"}', "line 3, column 'a': 'lost' is not a number"),
        ('{"v": ["x"]}', "line 3, column 'v' mixes"),
        ('{"v": 1}', "line 3, column 'v' mixes"),
    ],
)
def test_a_bad_line_is_named(load, line, message):
    with pytest.raises(InputError, match=message):
        load(f'{{"a": 1, "v": [1]}}\n\n{line}\n{{"a": 2}}\n', "t.jsonl")
