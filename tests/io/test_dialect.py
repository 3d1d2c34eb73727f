import pytest

from nearkin.errors import InputError


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " ", "    ", ", ", " | "])
def test_separators(columns, separator):
    text = "a,b,c\n1,2.5,x\n30,4.25,y\n".replace(",", separator)
    assert columns(text) == {"a": [1, 30], "b": [2.5, 4.25], "c": ["x", "y"]}


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('n,t\n1,"x,""y"""\n2,"two\r\nlines"\n', ['x,"y"', "two\nlines"]),
        ('n,t\n1, "x, y" \n2, "z"\n', ["x, y", "z"]),
        ('n,t\n1,5" nail\n2,"x,y"\n', ['5" nail', "x,y"]),
        ("n,t\n1,'x,y'\n2,'z'\n", ["x,y", "z"]),
        ("n,t\n1,'tis\n2,dogs'\n3,it's\n", ["'tis", "dogs'", "it's"]),
        ('n,t\n1,"x \\"y\\" z"\n2,"w"\n', ['x "y" z', "w"]),
        ('n\tt\n1\t"a" and "b"\n2\t"open\n3\tx\n', ['"a" and "b"', '"open', "x"]),
        ('n  t\n1  "New  York"\n22 Oslo\n', ["New  York", "Oslo"]),
        ("n,t\n1,x|y|z\n2,u|v|w\n", ["x|y|z", "u|v|w"]),
        ("t\nred apple\ngreen pear\n", ["red apple", "green pear"]),
        ("t\n1,5\n2,25\n", [1.5, 2.25]),
    ],
)
def test_cells_keep_their_text(columns, text, cells):
    assert columns(text)["t"] == cells


def test_a_file_cut_inside_quotes_names_the_line(columns):
    with pytest.raises(InputError, match="line 4 opens a quotation"):
        columns('a,b\n1,"x\ny"\n2,"cut')


def test_overrides(columns):
    assert columns("a:b\n1:2\n", separator=":") == {"a": [1], "b": [2]}
    assert columns("a,b\nc,d\n", separator="") == {"a,b": ["c,d"]}
    assert columns('a,b\n1,"x\n', quote="") == {"a": [1], "b": ['"x']}
