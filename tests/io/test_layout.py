import pytest


@pytest.mark.parametrize(
    "above",
    ["Report\n", "Report,,\n,,\n", "Made:,2024-01-31\n\n", "# one, two, three\n", "sep=,\n", "\n\n"],
)
def test_titles_are_skipped(columns, above):
    assert columns(above + "a,b,c\nx,1,2\ny,3,4\n") == {"a": ["x", "y"], "b": [1, 3], "c": [2, 4]}


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n", None, 2),
        ("0,1,2\n3,4,5\n6,7,8\n", None, 3),
        ("1,2,3", None, 1),
        ("1,,\n2,3,4\n5,6,7\n", None, 3),
        ("|a comment\n1,x,2\n3,y,4\n", None, 2),
        ("ham,Hello\nspam,Win\nham,Bye\n", None, 3),
        ("A1,red\nB2,blue\nC3,green\n", None, 3),
        ("#ff0000,1\n#00ff00,2\n", None, 2),
        ("name,city\nAnn,Lyon\nBob,Oslo\n", ["name", "city"], 2),
        ("0,1\n1.5,2.5\n3.5,4\n", ["0", "1"], 2),
        ("0,1,2\n9,4,5\n6,1,8\n", ["0", "1", "2"], 2),
        ("0,1\nx,y\nz,w\n", ["0", "1"], 2),
        (",a\n0,x\n1,y\n", ["column_1", "a"], 2),
        ("country,2019,2020\nFR,1,2\nDE,3,4\n", ["country", "2019", "2020"], 2),
        ("# x y\n1.0 2.0\n3.0 4.0\n", ["x", "y"], 2),
        ("#,name\n1,x\n2,y\n", ["#", "name"], 2),
        ("Who,,Size,\nname,city,w,h\nAnn,Lyon,1,2\n", ["name", "city", "w", "h"], 1),
        ('a, a ,,"b\nc"\n1,2,3,4\n', ["a", "a_2", "column_3", "b c"], 1),
    ],
)
def test_headers(load, text, names, rows):
    table = load(text)
    assert table.columns == (names or [f"column_{i + 1}" for i in range(table.width)])
    assert len(table) == rows


def test_overrides(columns):
    assert columns("Ann\nBob\n", header=False) == {"column_1": ["Ann", "Bob"]}
    assert columns("5,7\n1,2\n", header=True) == {"5": [1], "7": [2]}
    assert columns('x,"y\na,b\n1,2\n', skip_lines=1) == {"a": [1], "b": [2]}
