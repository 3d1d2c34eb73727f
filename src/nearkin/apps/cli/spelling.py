"""The command `spell`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import nearkin as nk
from nearkin.apps.cli import inputs
from nearkin.apps.cli.options import Json, Reading
from nearkin.apps.cli.terminal import note, print_json, printable
from nearkin.errors import InputError

Column = Annotated[str | None, typer.Option(metavar="COL", help="In a table, if its names do not say.")]


def spell(
    *,
    counts: Annotated[
        Path, typer.Argument(help="Words or queries with their counts, a log, running text, or a saved speller.")
    ],
    text: Annotated[list[str] | None, typer.Argument(help="Without it, each line of standard input.")] = None,
    n: Annotated[int | None, typer.Option("-n", help="Give up to this many readings, with tabs between.")] = None,
    text_column: Column = None,
    count_column: Column = None,
    save: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the speller, such as words.kin.")] = None,
    reading: Reading = None,
    as_json: Json = False,
) -> None:
    """Say what was most likely meant."""
    if save:
        inputs.check_model_name(save, counts)
    model = _speller(counts, text_column, count_column, reading)
    if save:
        nk.save(model, save)
        note(f"Saved {save}: {model}")
    batches = [[" ".join(text)]] if text else [] if save else _lines_as_they_come()
    if as_json:
        texts = [line for lines in batches for line in lines]
        found = model.suggest(texts, 1 if n is None else n)
        more = {} if n is None else {"suggestions": found}
        return print_json({"texts": texts, "corrected": [own[0] for own in found], **more})
    shown = printable if sys.stdout.isatty() else str
    for lines in batches:
        print(
            *("\t".join(map(shown, own)) for own in model.suggest(lines, 1 if n is None else n)), sep="\n", flush=True
        )
    return None


def _speller(path: Path, text: str | None, count: str | None, reading: Reading) -> Any:
    from nearkin.io.counts import counts_in
    from nearkin.io.suffixes import suffix_of
    from nearkin.learn.spell.model import SpellerModel
    from nearkin.store.file import is_model_file

    if is_model_file(path):
        if not isinstance(model := nk.load(path), SpellerModel):
            raise InputError(f"{path} is not a speller; make one with nearkin spell COUNTS --save.")
        return model
    is_plain = suffix_of(path) in ("", ".txt", ".log", ".md", ".dic")
    if is_plain and path.is_file() and not (text or count):
        data = inputs.read(path, [*(reading or ()), "lines=true"])["text"].to_list()
        with inputs.about(path):
            data = data if "lines=true" in (reading or ()) else counts_in(data) or data
    elif hasattr(data := inputs.read(path, reading), "columns") and data.width == 1 and data.columns != ["column_1"]:
        from nearkin.learn.spell.sources import TEXT_NAMES

        if not (text or data.columns[0].lower() in TEXT_NAMES):  # what looked like a header is the list's first entry
            data = [data.columns[0], *data.to_series().cast(str)]
    with inputs.about(path):
        return nk.Speller().fit(data, text and inputs.column(data, text), count and inputs.column(data, count))


def _lines_as_they_come() -> Iterator[list[str]]:
    """All the whole lines that have arrived, so that a file is done in bulk and a person is answered at once."""
    stream: Any = sys.stdin.buffer
    while arrived := stream.read1(2**18):
        arrived += b"" if arrived.endswith(b"\n") else stream.readline()
        try:
            yield arrived.decode().removesuffix("\n").split("\n")
        except UnicodeDecodeError:
            raise InputError("Standard input is not UTF-8 text; convert it first, with iconv.") from None
