import pytest

from nearkin.errors import InputError

PAST_THE_SAMPLE = "a,b\n" + "1,2.5\n" * 500


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n\n1,x\n,\n  \n2,y\n\n",
        ",a,,b,\n,1,,x,\n,2,,y,\n",
        "a,b\n1,x,\n2,y,\n",
        " a , b \n 1 , x \n 2 , y ",
    ],
)
def test_blanks_and_padding_are_dropped(columns, text):
    assert columns(text) == {"a": [1, 2], "b": ["x", "y"]}


def test_short_rows_and_named_empty_columns_are_gaps(columns):
    assert columns("a,b,c\n1\n2,3,\n") == {"a": [1, 2], "b": [None, 3], "c": [None, None]}


@pytest.mark.parametrize(
    ("row", "values"),
    [
        ("1.5,2", (1.5, 2.0)),
        ("007,2", ("007", 2.0)),
        ("NA,?", (None, None)),
        ("3,NaN", (3, None)),
        ("3,4,,", (3, 4.0)),
        (f"{2**63},4", (str(2**63), 4.0)),
    ],
)
def test_a_late_row_counts_like_an_early_one(load, row, values):
    assert load(PAST_THE_SAMPLE + row).row(-1) == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells, but the header on line 1 has 2"),
        ("a\n1,x\n2,y\n", "line 2 has 2 cells"),
        ('a,b\n1,"x\ny"\n\n2,y,z\n3,w\n', "line 5 has 3 cells"),
        (PAST_THE_SAMPLE + "1,2,3\n", "line 502 has 3 cells"),
        (PAST_THE_SAMPLE + "1,2,,3", "line 502 has 4 cells"),
        (PAST_THE_SAMPLE + "1,oops\n", "line 502, column 'b': 'oops' is not a number"),
        ("a b c\n1 2 3\n4   6\n7 8 9\n", "line 3 has 2 cells"),
    ],
    ids=range(7),
)
def test_a_bad_row_is_named_by_line(load, text, message):
    with pytest.raises(InputError, match=f"data.csv: {message}"):
        load(text)


def test_a_total_is_left_out_only_if_it_adds_up(columns):
    text = "firm,n\nShell,1\nEni,2\nTotal,{}\n"
    assert columns(text.format(3))["n"] == [1, 2]
    assert columns(text.format(4))["n"] == [1, 2, 4]
    assert columns(text.format(3), skip_lines=0)["n"] == [1, 2, 3]


def test_names_are_never_patterns(columns):
    assert columns("^a$,*,b\nx,y,1\n") == {"^a$_": ["x"], "*_": ["y"], "b": [1]}


def test_a_likely_footnote_is_pointed_out(load, caplog):
    caplog.set_level("INFO", "nearkin")
    load("a,b,c\nx,1,2\ny,3,4\nSource: a survey\n")
    assert "footnote" in caplog.text
