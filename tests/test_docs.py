"""The manual's commands, programs and experiments run, and print what it shows."""

import re
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

import specsim
from specsim import crypto, plugins, report
from specsim.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").rglob("*.py"))
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PUBLIC = {module.__name__: module.__all__ for module in (specsim, report, plugins, crypto)}
PUBLIC["specsim.testing"] = ["AlgorithmConformance", "ProtocolConformance"]


def run_commands(block, capsys):
    """Lines below a command are part of its output, and `...` stands for some that are left out."""
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        program, *arguments = shlex.split(command, comments=True)
        assert program == "specsim"
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        printed = capsys.readouterr()
        assert not ended.value.code, f"{command}\n{printed.err}"
        lines = [line.rstrip() for line in printed.out.splitlines()]
        assert [line for line in shown if line not in [*lines, "..."]] == [], printed.out


def load_experiment(block):
    """A first line such as `# campus.yaml` names the file, for the commands that follow."""
    named = re.match(r"# (\S+\.yaml)\n", block)
    path = Path(named[1] if named else "example.yaml")
    path.write_text(block, encoding="utf-8")
    assert specsim.load(path).points


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_in_the_order_of_their_page(page, tmp_path, capsys, monkeypatch, request):
    if page.name != "README.md":
        request.getfixturevalue("blank_figures")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    session = {"__name__": "__main__"}  # a program may go on from the one above it
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "console":
            run_commands(block, capsys)
        elif language == "yaml" and re.search(r"^channels:", block, re.MULTILINE):
            load_experiment(block)
        elif named := re.match(r"# (\S+\.py)\n", block):
            Path(named[1]).write_text(block, encoding="utf-8")
        elif language == "python":
            exec(compile(block, str(page), "exec"), session)


@pytest.mark.parametrize("guide", ["own-algorithm.md", "own-protocol.md"])
def test_a_guide_s_example_passes_the_conformance_suite_by_its_recipe(guide, tmp_path):
    blocks = BLOCK.findall((ROOT / "docs/guides" / guide).read_text(encoding="utf-8"))
    example, recipe = (block for language, block in blocks if language == "python")
    (tmp_path / "mine.py").write_text(example, encoding="utf-8")
    (tmp_path / "test_mine.py").write_text(recipe, encoding="utf-8")
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_the_jobs_that_are_too_long_to_run_here_are_valid_experiments():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    commands = re.findall(r"(?:`|^)specsim (?:run|audit|design) ([a-z][^`\n]+)", manual, re.M)
    commands = sorted({each for each in commands if ".yaml" not in each})
    assert commands
    for name, *options in (shlex.split(each) for each in commands if ".csv" not in each):
        settings = [value for option, value in pairwise(options) if option == "--set"]
        assert specsim.load(name, settings).points


@pytest.mark.parametrize("path", [*PAGES, *EXAMPLES], ids=lambda path: path.name)
def test_only_the_public_interface_is_imported(path):
    text = path.read_text(encoding="utf-8")
    for module, names in re.findall(r"^from (specsim\b\S*) import (.*)", text, re.MULTILINE):
        assert module in PUBLIC
        for name in names.split(", "):
            assert f"{module}.{name}" in PUBLIC or name in PUBLIC[module]


def test_the_manual_names_every_public_name():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for module, names in PUBLIC.items():
        assert [name for name in names if not re.search(rf"\b{name}\b", manual)] == [], module


def test_the_generated_tables_are_current(tmp_path):
    """The generator gets a process of its own, which has none of the tests' plugins."""
    pages = shutil.copytree(ROOT / "docs/reference", tmp_path / "reference")
    subprocess.run([sys.executable, "-m", "tools.reference", pages], cwd=ROOT, check=True)
    for page in pages.iterdir():
        committed = ROOT / "docs/reference" / page.name
        assert committed.read_text("utf-8") == page.read_text("utf-8"), "python -m tools.reference"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
