import pytest

TABLE = "a,b\nx,1\ny,2\n"


@pytest.mark.parametrize(
    "below",
    ["Source: a survey\n", "\nMade by Ann\nin May", ",\nAll rights reserved,\n", "# one, two, three\n\n", "* guess"],
)
def test_footnotes_are_left_out(columns, caplog, below):
    caplog.set_level("INFO", "nearkin")
    assert columns(TABLE + below) == {"a": ["x", "y"], "b": [1, 2]}
    assert "footnotes are left out" in caplog.text


@pytest.mark.parametrize(
    ("below", "cell"), [("z\n", "z"), ("\nz,3\n", "z"), ("Note: z,3", "Note: z"), ('"z\n\n# w",3\n', "z\n\n# w")]
)
def test_rows_of_data_stay(columns, below, cell):
    assert columns(TABLE + below)["a"] == ["x", "y", cell]


def test_skip_lines_keeps_them(columns):
    assert columns(TABLE + "Source: z\n", skip_lines=0)["a"][-1] == "Source: z"
