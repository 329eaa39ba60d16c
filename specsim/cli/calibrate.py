"""`specsim calibrate`: what the protocols' operations cost on this machine."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from specsim.core.errors import InputError
from specsim.core.text import print_note


def calibrate(
    file: Annotated[
        Path | None, Argument(help="Where to write the table; by default it is printed.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Time sharing, AES and Paillier on this machine, as a table for `cpu:`."""
    from specsim.protocols import calibration

    if file and file.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{file}: a table is YAML; end its name in .yaml")
    if not calibration.can_time_paillier():
        print_note("Paillier is left out: install the extra `paillier` to time it.")
    table = calibration.as_yaml(calibration.measure())
    if file is None:
        echo(table, nl=False)
        return
    try:
        with file.open("w" if force else "x", encoding="utf-8") as opened:
            opened.write(table)
    except OSError as error:
        taken = file.is_file() and not force
        advice = "give another name, or --force to replace it" if taken else "give another path"
        raise InputError(f"{file}: {error.strerror}; {advice}") from error
    print_note(f"Wrote {file}. Use it with `--set cpu={file}`.")
