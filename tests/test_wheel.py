"""The wheel must work without the source tree."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

import specsim
from specsim import report


def test_the_wheel_has_the_licence_and_the_public_names(tmp_path):
    builder = WheelBuilder(str(Path(__file__).parents[1]))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    (info,) = tmp_path.glob("*.dist-info")
    assert "License-Expression: MIT" in (info / "METADATA").read_text(encoding="utf-8")
    assert "the specsim authors" in (info / "licenses" / "LICENSE").read_text()
    code = "import specsim.report as r; print(r.__file__); print(r.__all__)"
    file, names = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, text=True
    ).splitlines()
    assert Path(file).is_relative_to(tmp_path)
    assert "write_report" in names


def test_every_public_name_can_be_imported():
    for package in (specsim, report):
        assert all(getattr(package, name) for name in package.__all__)
