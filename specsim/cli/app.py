"""Registers the commands, and turns errors into messages and exit statuses."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

from typer import Exit, Option, Typer

from specsim.cli.calibrate import calibrate
from specsim.cli.catalogue import list_, new, schema
from specsim.cli.inspect import inspect
from specsim.cli.studies import audit, check, design, report, run
from specsim.cli.testbed import deploy, emulate, node
from specsim.cli.trace import trace
from specsim.core.errors import InputError, PluginError
from specsim.core.text import printable
from specsim.core.version import __version__

app = Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_SIMULATING = run, design, report, check, list_, new, inspect, audit, trace, calibrate, schema
for command in (*_SIMULATING, emulate, deploy, node):
    app.command(command.__name__.rstrip("_"))(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"specsim {__version__}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Simulate private spectrum access. Start with `specsim run quickstart`."""


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours alone
        _collect_garbage_less()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="specsim")
    except InputError as error:
        _fail(error, 2)
    except (OSError, PluginError) as error:
        _fail(error, 1)


def _collect_garbage_less() -> None:
    """Importing and drawing make many objects that last, and each collection walks through them."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _fail(error: Exception, status: int) -> NoReturn:
    print(f"error: {printable(str(error))}", file=sys.stderr)
    sys.exit(status)
