"""The `herdlens` command."""

import io
import sys
import warnings
from typing import Annotated

import typer

from herdlens._version import __version__
from herdlens.cli import dataset, evaluate, explain, export, gan, hub, phone, screen, serve, train
from herdlens.cli.terminal import EXIT_FAILED, drop_stdout, say
from herdlens.errors import HerdlensError
from herdlens.screening.runtime import explain_missing_dll

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(screen.screen)
app.command()(serve.serve)
app.add_typer(hub.app, name="hub")
app.command()(phone.app)
app.add_typer(dataset.app, name="dataset")
app.command()(train.train)
app.command()(evaluate.evaluate)
app.command()(explain.explain)
app.command()(export.export)
app.add_typer(gan.app, name="gan")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"herdlens {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Check photos of cattle for lumpy skin disease (LSD) and foot-and-mouth disease (FMD)."""


def main() -> None:
    """Run the command line, and show expected errors without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may not be UTF-8.
    warnings.filterwarnings("ignore", module="PIL")  # They name no file; `error` rows do.
    try:
        with explain_missing_dll():
            app()
    except HerdlensError as error:
        say(f"Error: {error}", style="red")
        sys.exit(EXIT_FAILED)
    except OSError as error:  # Such as a full disk under standard output.
        say(f"Error: {error}", style="red")
        drop_stdout()
        sys.exit(EXIT_FAILED)
