"""Tables that a program holds in memory."""

import numpy as np
import pandas as pd
import pytest

import specsim
from specsim.core.errors import InputError
from specsim.replay import Replay
from tests.spectrum.tools import model

CELLS = (np.random.default_rng(0).random((400, 3)) < [0.5, 0.6, 0.4]).astype(int)
FRAME = pd.DataFrame(CELLS, columns=["a", "b", "c"])
STAMPS = pd.date_range("2024-01-01", periods=400, freq="250ms", tz="UTC")


def experiment(data=None, **channels):
    channels = {"type": "table", "values": "idle", "data": data, **channels}
    return {"channels": channels, "budget": 30, "protocols": ["plain"], "runs": 12}


def spectrum(data, **channels):
    return specsim.load(experiment(data, **channels)).points[0].scenario.spectrum


def loaded(data):
    return model("table", data=data, values="idle").load()


@pytest.mark.parametrize(
    ("data", "slot"),
    [
        (FRAME.astype(bool), 0.01),
        (FRAME.astype("Int8"), 0.01),
        (FRAME.set_index(STAMPS), 0.25),
        (FRAME.assign(when=STAMPS), 0.25),
        (FRAME.set_index(STAMPS - STAMPS[0]), 0.25),
        (FRAME.assign(time_ms=np.arange(400) * 5, remark="dry"), 0.005),
        (FRAME.assign(time_ms=np.arange(400) * 5).set_index("time_ms"), 0.005),
        (FRAME.assign(time=1.7e9 + np.arange(400) / 200), 0.005),
        (FRAME.set_index(STAMPS.as_unit("ns").asi8), 0.25),
    ],
)
def test_a_frame_gives_names_and_the_interval(data, slot):
    found = spectrum(data)
    assert (found.names, found.slot) == (("a", "b", "c"), slot)
    assert found.means.tolist() == CELLS.mean(axis=0).tolist()


def test_rows_that_are_not_in_order_of_time_are_refused():
    with pytest.raises(InputError, match="sort its rows or files by time"):
        spectrum(FRAME.set_index(STAMPS).sample(frac=1, random_state=0))


@pytest.mark.parametrize("as_index", [False, True])
def test_a_frame_may_have_a_row_for_each_channel(as_index):
    frame = pd.DataFrame(CELLS.T).add_prefix("sample")
    frame.insert(0, "channel", [11, 12, 13])
    found = spectrum(frame.set_index("channel") if as_index else frame)
    assert found.names == ("ch11", "ch12", "ch13")
    assert found.means.tolist() == CELLS.mean(axis=0).tolist()


def test_text_in_a_frame_is_read_as_in_a_file():
    frame = pd.DataFrame({"latitude": [48.1, 48.2], "a": ["-80,5 dBm", "-79,5 dBm"], "b": 0})
    found = spectrum(frame, values="power", threshold=-80)
    assert (found.names, found.means.tolist()) == (("a", "b"), [0.5, 0])


def test_a_masked_cell_is_a_gap():
    levels = np.ma.masked_equal(np.array([[-90, 0], [-60, -95]], ">f8"), 0)
    assert spectrum(levels, values="power", threshold=-80).means.tolist() == [0.5, 1]


def test_the_content_is_the_identity():
    changed = CELLS.copy()
    first = specsim.load(experiment(changed))
    changed[-1, 0] ^= 1
    assert first.identity == specsim.load(experiment(np.asfortranarray(CELLS, float))).identity
    assert first.identity != specsim.load(experiment(changed)).identity
    assert specsim.load(first, {"channels.data": changed}).identity != first.identity


def test_a_large_array_stays_out_of_the_yaml():
    assert len(specsim.load(experiment(np.tile(CELLS, (1000, 1)))).to_yaml()) < 1000


def test_a_moved_folder_replays_and_reruns_as_the_same_file_would(tmp_path):
    FRAME.to_csv(tmp_path / "table.csv", index=False)
    chosen = specsim.run(experiment(file=tmp_path / "table.csv")).runs.chosen.tolist()
    specsim.run(experiment(FRAME), out=tmp_path / "first", report=False)
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    again = specsim.run(moved / "experiment.yaml", out=moved, report=False)
    assert again.runs.chosen.tolist() == chosen
    replay = Replay.find(str(moved), [], [], None, 3)
    assert f"chose {chosen[3]}" in replay.write(tmp_path / "log.csv", {}, None)[-1]

    (stored,) = moved.glob("data-*.npz")
    stored.write_bytes(stored.read_bytes()[:-50])
    with pytest.raises(InputError, match="npz is damaged"):
        specsim.load(moved / "experiment.yaml")


def test_data_can_be_swept(tmp_path):
    sweep = {"channels.data": [CELLS, {"label": "turned", "value": CELLS[:, ::-1]}]}
    specsim.run(experiment() | {"sweep": sweep}, out=tmp_path, report=False)
    first, second = (
        it.scenario.spectrum for it in specsim.load(tmp_path / "experiment.yaml").points
    )
    assert first.means.tolist() == second.means.tolist()[::-1] == CELLS.mean(axis=0).tolist()


@pytest.mark.parametrize(
    ("data", "more", "message"),
    [
        (None, {}, "either a `file`"),
        (CELLS, {"file": __file__}, "either a `file`"),
        (CELLS, {"header": True}, "header: it is for a `file`"),
        ([[0, 1]], {}, "NumPy array or a DataFrame"),
        (np.ones((2, 2, 2)), {}, r"its shape is \(2, 2, 2\)"),
        (CELLS * 1j, {}, "complex"),
        (CELLS * 2, {}, "data: row 0, column 1: '2' is neither 0 nor 1"),
        (pd.DataFrame({"a": [1, 0], "b": [1, "l"]}), {}, "row 1: b: 'l' is not a number"),
        (FRAME.assign(channel=1), {}, "seems to list channels"),
    ],
)
def test_bad_data_gets_its_cause(data, more, message):
    with pytest.raises(InputError, match=message):
        spectrum(data, **more)


def test_an_unnamed_index_may_hold_frequencies():
    frame = pd.DataFrame([[-90, -60, -60], [-90, -90, -60]], index=[2405, 2410])
    with pytest.raises(ValueError, match="times, or the frequency"):
        model("table", data=frame, values="power", threshold=-80)
    for mended, idle in [(frame.T, [1 / 3, 2 / 3]), (frame.rename_axis("time"), [1, 0.5, 0])]:
        found = model("table", data=mended, values="power", threshold=-80).occupancy()
        assert found.idle.tolist() == idle


@pytest.mark.parametrize(
    ("index", "moments"),
    [(range(11, 27), 10), (range(11, 15), 50), ([1, 6, 11], 3), (range(4), 50), (list("abc"), 9)],
)
def test_an_index_of_channel_numbers_is_not_taken_for_moments(index, moments):
    frame = pd.DataFrame(CELLS[: len(index) * moments, 0].reshape(-1, moments), index=index)
    with pytest.raises(InputError, match="Give a column for each channel"):
        spectrum(frame)
    for mended in (frame.T, frame.rename_axis("channel")):
        assert spectrum(mended).means.tolist() == frame.mean(axis=1).tolist()
    assert loaded(frame.rename_axis("time")).means.tolist() == frame.mean().tolist()


def test_times_as_titles_are_no_channels():
    frame = pd.DataFrame(CELLS, columns=STAMPS[:3])
    with pytest.raises(InputError, match="say what a row is"):
        spectrum(frame)
    assert loaded(frame.rename_axis("channel")).slot == 0.25


def test_a_wide_frame_is_read_if_its_titles_name_channels():
    frame = pd.DataFrame(CELLS.T)
    named = [frame.add_prefix(stem) for stem in ("ch", "wifi_", "rx1_band ")]
    for wide in (CELLS.T, *named, frame.set_axis(range(2000, 2400), axis=1)):
        assert loaded(wide).means.tolist() == CELLS.mean(axis=1).tolist()
    for turned in (
        frame.add_prefix("t"),
        frame.add_prefix("sweep_"),
        named[1].rename("{}G".format),
    ):
        with pytest.raises(InputError, match="say what a row is"):
            spectrum(turned)


@pytest.mark.parametrize("first", [0, 1.7e9])
def test_a_wide_frame_is_read_if_its_index_holds_seconds(first):
    frame = pd.DataFrame(CELLS.T, index=first + np.arange(3) / 10)
    assert loaded(frame).means.tolist() == CELLS.mean(axis=1).tolist()


@pytest.mark.parametrize("rows", [slice(8), slice(1, None), slice(10, 20), slice(0, 20, 2)])
@pytest.mark.parametrize("frame", [FRAME, pd.DataFrame(CELLS)])
def test_a_slice_of_a_frame_is_read(frame, rows):
    assert spectrum(frame[rows]).means.tolist() == frame[rows].mean().tolist()
