import csv
import io
import shlex

import numpy as np
import pytest
import yaml
from typer import Typer
from typer.testing import CliRunner

from specsim.cli.inspect import inspect
from specsim.core.errors import InputError
from specsim.report.figures.waterfall import waterfall
from specsim.spectrum.model import CHANNEL_MODELS
from tests.spectrum.tools import load, rtl_power, survey, written

LEVELS = [[-40, -40, -10, -10], [-40, -40, -40, -40], [-10, -10, -10, -10], [-40, -40, -10, -10]]


def run(*arguments):
    app = Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def scan(tmp_path):
    return written(tmp_path, rtl_power(LEVELS))


def test_csv_goes_to_standard_output_and_notes_to_standard_error(scan):
    result = run(
        scan, "--band", "100MHz:100.4MHz", "--width", "200kHz", "--threshold", -20, "--csv"
    )
    header, *rows = result.stdout.splitlines()
    assert header == "channel,low_hz,high_hz,sweeps,idle,idle_low,idle_high,p_best,headroom_db"
    assert [row.rsplit(",", 4)[0] for row in rows] == [
        "100.1MHz,100000000,100200000,4,0.75",
        "100.3MHz,100200000,100400000,4,0.25",
    ]
    assert "busy above -20 dB" in result.stderr


def test_the_table_names_the_winner_and_its_ties(scan):
    assert "Most idle: 100.05MHz, 100.15MHz (75.0%, a tie of 2)" in run(scan).stdout
    assert "100.35MHz (100.0%, a tie of 4)" in run(scan, "--from", "1s", "--until", "50%").stdout


def test_a_plan_may_be_a_path(scan, tmp_path):
    plan = written(tmp_path, "width: 200kHz\ncentres: {upper: 100.3MHz}\n", "plan.yaml")
    assert "upper,100200000,100400000,4,0.25" in run(scan, "--plan", plan, "--csv").stdout


def test_its_csv_is_a_file_of_means(scan, tmp_path):
    file = written(tmp_path, run(scan, "--csv").stdout, "means.csv")
    assert load("bernoulli", file=file).means.tolist() == [0.75, 0.75, 0.25, 0.25]


def test_names_stay_text(tmp_path):
    file = written(tmp_path, "=1+1,[/red]\x1b[2J,$\\x{$\n1,0,1\n0,0,1\n")
    rows = csv.DictReader(io.StringIO(run(file, "--values", "idle", "--csv").stdout))
    assert [row["channel"] for row in rows] == ["'=1+1", "[/red]\\x1b[2J", "$\\x{$"]
    shown = run(file, "--values", "idle", "--plot", tmp_path / "a.png").stdout
    assert "[/red]\\x1b[2J" in shown
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_fit_writes_channels_with_the_measured_shares(scan, tmp_path):
    result = run(scan, "--width", "200kHz", "--fit", tmp_path / "new" / "fit.yaml")
    spectrum = CHANNEL_MODELS.build(yaml.safe_load((tmp_path / "new/fit.yaml").read_text())).load()
    assert spectrum.names == ("100.1MHz", "100.3MHz")
    assert spectrum.means == pytest.approx([0.75, 0.25], abs=1e-5)
    assert spectrum.slot == 1
    assert "too few" in result.stdout


def test_a_fit_replaces_an_earlier_fit_and_nothing_else(scan, tmp_path):
    for width, channels in (("100kHz", 4), ("200kHz", 2)):
        run(scan, "--width", width, "--fit", tmp_path / "fit.yaml")
        assert len(yaml.safe_load((tmp_path / "fit.yaml").read_text())["mean_idle"]) == channels
    mine = written(tmp_path, "budget: 100\n", "mine.yaml")
    with pytest.raises(InputError, match="is no earlier fit"):
        run(scan, "--fit", mine)
    assert mine.read_text() == "budget: 100\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--band", "88MHz"], "^--band: a band has two ends"),
        (["--band", "2MHz:1MHz"], "^--band: the band is empty"),
        (["--width", "0"], "^--width: 0 is too small"),
        (["--plan", "fm_us"], "^--plan: .* did you mean 'fm-us'"),
        (["--values", "idel"], "^--values: .* did you mean 'idle'"),
        (["--values", "power"], "^--values: `power` needs a `threshold`"),
        (["--values", "idle", "--width", "1"], "^--width is for recordings"),
        (["--interval", "1s"], "^--interval is for tables"),
        (["--plot", "scan.csv"], "^--plot: .* ends in .png"),
        (["--until", "1s", "--fit", "unwritten.yaml"], "cannot be fitted to one sweep"),
    ],
)
def test_a_bad_option_is_named(scan, options, message):
    with pytest.raises(InputError, match=message):
        run(scan, *options)


def test_a_refusal_gives_commands_that_work(tmp_path):
    file = written(tmp_path, "t,freq,avg_db,peak_db\n0,531,-90,-60\n0,540,-60,-50\n", "my log.csv")
    with pytest.raises(InputError, match="several ways") as raised:
        run(file, "--threshold", -70)
    commands = [shlex.split(it) for it in str(raised.value).splitlines() if "specsim inspect" in it]
    verdicts = [run(*command[2:]).stdout.splitlines()[-1] for command in commands]
    assert verdicts[:2] == ["Most idle: 0.531MHz (100.0%)", "Most idle: 531MHz (100.0%)"]
    assert len(verdicts) == 4


def test_the_waterfall_shows_levels_threshold_and_shares(tmp_path):
    over_time, shares, scale = waterfall(survey(tmp_path, rtl_power(LEVELS)), "scan").axes
    (image,) = over_time.images
    assert np.array_equal(image.get_array().T, LEVELS)
    assert image.norm(-35.1) < 0.5 < image.norm(-34.9)
    assert "-35 dB" in scale.get_xlabel()
    assert [bar[1, 0] for bar in shares.collections[0].get_segments()] == [0.75, 0.75, 0.25, 0.25]
