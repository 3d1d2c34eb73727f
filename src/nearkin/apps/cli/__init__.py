"""The command line. Results go to standard output; progress, notes and errors to standard error."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

import typer

from nearkin import __version__
from nearkin.apps.cli import clustering, learning, recommending, searching, serving, spelling
from nearkin.apps.cli.interrupts import leave_on_interrupt
from nearkin.apps.cli.options import with_groups
from nearkin.apps.cli.terminal import note, reporting
from nearkin.errors import InputError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    learning.evaluate,
    learning.fit,
    learning.predict,
    searching.index,
    searching.search,
    clustering.cluster,
    recommending.recommend,
    spelling.spell,
    serving.serve,
):
    app.command()(with_groups(command))


@app.callback(invoke_without_command=True)
def _top(context: typer.Context, version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Learn by likeness: find similar rows, predict from them, and cluster them."""
    if version or context.invoked_subcommand is None:
        print(f"nearkin {__version__}" if version else context.get_help())
        raise typer.Exit


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status: 2 for a mistake in what it was given."""
    try:
        with reporting():
            status = app(list(arguments), prog_name="nearkin", standalone_mode=False)
            sys.stdout.flush()
    except InputError as error:
        note(f"nearkin: {error}")
    except typer.TyperException as error:
        note(f"nearkin: {error.format_message().rstrip('.')}. See --help.")
    except MemoryError:
        note("nearkin: There is not enough memory for this; use fewer rows, or a smaller k.")
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 1
    else:
        return status or 0
    return 2


def main() -> None:
    leave_on_interrupt()
    warnings.filterwarnings("ignore", "Image size")  # Pillow's; nearkin has a limit and a message of its own
    if isinstance(sys.stdout, io.TextIOWrapper):  # results in a file or a pipe are UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    gc.set_threshold(500_000)  # importing makes a great many objects, and no garbage
    status = run(sys.argv[1:])
    gc.freeze()  # or they would all be searched once more on the way out
    sys.exit(status)
