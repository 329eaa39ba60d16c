import hashlib
import pickle
from dataclasses import FrozenInstanceError
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from specsim.core.bundled import bundled
from specsim.core.errors import InputError
from specsim.experiment import load, locate
from tests.experiment.samples import CAMPUS, SMALL, first, run_keys, small, values

MEANS = "channel,idle\na,0.5\nb,0.9\n"
FROM_MEANS = "budget: 50\nprotocols: [plain]\nchannels: {type: bernoulli, file: means.csv}"


def test_a_whole_experiment(write):
    experiment = load(write("any.yaml", CAMPUS))
    assert (experiment.name, experiment.runs.most, experiment.runs.until) == ("campus", 100, None)
    assert experiment.axes == ("budget", "topology.link.delay")
    assert values(experiment) == [(500, 0.001), (500, 0.05), (2000, 0.001), (2000, 0.05)]
    last = experiment.points[-1].scenario
    assert (last.budget, last.topology.link.delay, last.topology.link.rate) == (2000, 0.05, 1e6)
    assert [each.label for each in last.methods] == ["plain", "additive", "6-of-10"]


def test_defaults_and_keys_left_blank(write):
    write("means.csv", MEANS)
    experiment = load(write("night.yaml", FROM_MEANS + "\noutages:\ntopology:\nruns:\nsweep:"))
    assert (experiment.name, experiment.runs.most, first(experiment).seed) == ("night", 1, 0)
    link = first(experiment).topology.link
    assert (link.delay, link.jitter, link.rate) == (0.002, 0.001, 50e6)
    assert values(experiment) == [()]


def test_exponents_are_numbers(write):
    text = "budget: 1e4\npatience: 5e-3\nchannels: {type: bernoulli, idle: [1e-1, 0.5]}\n"
    scenario = first(load(write("e.yaml", text + "protocols: [local]")))
    assert (scenario.budget, type(scenario.budget), scenario.patience) == (10_000, int, 0.005)


def test_runs_until_a_precision():
    runs = small(runs={"until": "1%", "max": "1e5"}).runs
    assert (runs.until, runs.most) == (0.01, 100_000)
    runs = small("runs.until=2%", runs=500).runs
    assert (runs.until, runs.most) == (0.02, 500)
    runs = small("runs=7", runs={"until": "1%", "max": 100}).runs
    assert (runs.until, runs.most) == (None, 7)


def test_x_keys_hold_anchors(write):
    text = """
    x-big: &big {type: threshold, aggregators: 9, threshold: 4}
    budget: 100
    channels: {type: bernoulli, idle: [0.1, 0.2]}
    protocols: [*big, {<<: *big, label: five, threshold: 5}]
    """
    protocols = first(load(write("e.yaml", text))).protocols
    assert [(each.aggregators, each.threshold) for each in protocols] == [(9, 4), (9, 5)]


def test_a_dict_may_hold_arrays_ranges_and_paths(write):
    channels = {"type": "bernoulli", "idle": np.array([0.1, 0.2])}
    experiment = small(channels=channels, sweep={"budget": range(100, 300, 100)})
    assert (first(experiment).channels.idle, values(experiment)) == ([0.1, 0.2], [(100,), (200,)])
    channels = {"type": "bernoulli", "file": Path(write("means.csv", MEANS))}
    assert first(small(channels=channels)).spectrum.names == ("a", "b")


@pytest.mark.parametrize(
    ("index", "names"),
    [
        (pd.Index(["ch2", "ch1"]), ("ch2", "ch1")),
        (pd.Index([11, 6], name="channel"), ("11", "6")),
        (pd.Index([2, 1]), ("2", "1")),  # as after sorting by value
        (pd.Index([3, 7]), ("ch1", "ch2")),  # the rows that a filter left
    ],
)
def test_the_labels_of_a_series_name_its_channels(index, names):
    idle = pd.Series([0.9, 0.1], index)
    spectrum = first(small(channels={"type": "bernoulli", "idle": idle})).spectrum
    assert (spectrum.names, spectrum.means.tolist()) == (names, [0.9, 0.1])


@pytest.mark.parametrize(
    "slots",
    [
        np.array([10**7, 2 * 10**7], "timedelta64[ns]"),
        [np.timedelta64(10**7, "ns"), timedelta(milliseconds=20)],
        pd.Series(pd.to_timedelta(["10ms", "20ms"]), ["short", "long"]),
        np.array([0.01, 0.02], np.float32),
        pd.Series([0.01, 0.02], dtype="Float32"),
    ],
)
def test_a_programs_times_keep_their_unit_and_their_digits(slots):
    for experiment in (
        small(sweep={"sensing.slot": slots}),
        load(SMALL, {"sweep.sensing.slot": slots}),
    ):
        assert [point.scenario.slot for point in experiment.points] == [0.01, 0.02]


@pytest.mark.parametrize(
    "changes",
    [
        {"budget": np.timedelta64(500, "ns")},
        *({"deadline": np.timedelta64(count, unit)} for count, unit in [(2, "M"), ("NaT", "s")]),
        {"deadline": np.ma.masked},
        {"sweep": {"deadline": np.ma.array([1, 2], mask=[0, 1])}},
    ],
)
def test_what_is_missing_or_in_another_unit_is_refused(changes):
    with pytest.raises(InputError, match="is not a"):
        small(**changes)


def test_the_way_in_which_numpy_prints_changes_no_value():
    with np.printoptions(legacy="1.13"):
        assert first(small(deadline=np.float64(1 / 3))).deadline == 1 / 3


def test_a_generator_serves_every_sweep_point():
    outages = ({"node": name, "until": 1} for name in ["client"])
    experiment = small(outages=outages, sweep={"budget": [100, 200]})
    assert [len(point.scenario.outages) for point in experiment.points] == [1, 1]


@pytest.mark.parametrize("overrides", [np.array(["seed=5", "seed=7"]), pd.Series({"seed": 7})])
def test_overrides_may_be_an_array_or_a_row(overrides):
    assert first(load(load(SMALL, None), overrides)).seed == 7


def test_paths_are_relative_to_where_they_were_written(write, tmp_path):
    write("study/means.csv", MEANS)
    write("study/parts/means.csv", MEANS.replace("a,", "inner,"))
    write("means.csv", MEANS.replace("a,", "here,"))
    write("study/parts/mine.yaml", "type: bernoulli\nfile: means.csv")
    path = write("study/e.yaml", FROM_MEANS)
    named = write("study/named.yaml", "budget: 50\nprotocols: [plain]\nchannels: parts/mine.yaml")

    def first_channel(*arguments):
        return first(load(*arguments)).spectrum.names[0]

    assert first_channel(path) == "a"
    assert first_channel(named) == "inner"
    assert first_channel(named, ["channels.file=means.csv"]) == "here"
    assert first_channel(path, ["channels=study/parts/mine.yaml"]) == "inner"
    digest = hashlib.sha256((tmp_path / "study/means.csv").read_bytes()).hexdigest()
    assert load(path).checksums == {str(tmp_path.resolve() / "study/means.csv"): digest}


def test_a_path_may_start_at_home_and_hold_yaml_signs(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write("home/scan #2, {b}.csv", MEANS)
    experiment = load(write("e.yaml", FROM_MEANS), ["channels.file=~/scan #2, {b}.csv"])
    assert first(experiment).spectrum.names == ("a", "b")


def test_a_word_that_is_a_type_means_the_type(write):
    write("mesh", "type: mesh\nlink: {delay: 9s}")
    assert not first(small(topology="mesh")).topology.link.delay


def test_a_plan_may_be_a_path(write):
    write("plan.yaml", "width: 1MHz\ncentres: {low: 1MHz, high: 2MHz}")
    channels = {"type": "bernoulli", "idle": [0.1, 0.2], "plan": "plan.yaml"}
    assert first(small(channels=channels)).spectrum.names == ("low", "high")


def test_costs_for_all_nodes_or_by_role(write):
    write("fast.yaml", "split: 1us")
    write("8-bit.yaml", "split: 1ms")

    def splitting(*overrides, cpu):
        costs = first(small(*overrides, cpu=cpu)).cpu.costs
        return costs("user")["split"], costs("aggregator")["split"]

    assert splitting(cpu="8-bit.yaml") == splitting(cpu={"split": "1ms"}) == (1e-3, 1e-3)
    assert splitting(cpu={"default": "fast.yaml", "user": "8-bit.yaml"}) == (1e-3, 1e-6)
    assert splitting("cpu.user=8-bit.yaml", cpu="fast.yaml") == (1e-3, 1e-6)
    assert splitting("cpu.user.split=2", cpu={"split": 1, "user": "8-bit.yaml"}) == (2, 1)


def test_an_experiment_is_immutable_and_needs_no_files_once_loaded(write):
    write("means.csv", MEANS)
    write("net.yaml", "type: mesh")
    path = write("e.yaml", FROM_MEANS + "\ntopology: net.yaml\nsweep: {seed: [1, 2]}")
    experiment = load(path, {"sweep.seed": range(300)})
    for name in ("means.csv", "net.yaml", "e.yaml"):
        Path(name).unlink()
    copy = pickle.loads(pickle.dumps(experiment))
    assert (copy.identity, run_keys(copy)) == (experiment.identity, run_keys(experiment))
    assert copy.points[299].scenario.spectrum is first(copy).spectrum
    with pytest.raises(FrozenInstanceError):
        experiment.name = "other"


def test_loading_an_experiment_again_changes_a_copy():
    experiment = small()
    assert load(experiment) is experiment
    assert first(load(experiment, {"budget": 77})).budget == 77
    assert first(experiment).budget == SMALL["budget"]


def test_notes_are_told_once():
    settings = {"channels": SMALL["channels"], "horizon": 2, "policies": ["ucb"]}
    (note,) = load(settings | {"sweep": {"seed": [1, 2, 3]}}).notes
    assert "start phase" in note


def test_a_file_comes_before_a_bundled_name_but_a_folder_does_not(write):
    write("wang-zhu-1/notes.txt", "")
    assert locate("wang-zhu-1") == bundled("experiments")["wang-zhu-1"]
    assert locate(write("wang-zhu-2", "")) == Path("wang-zhu-2")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("campus", "neither a file nor a bundled experiment; did you mean 'campus.yaml'"),
        ("campos.yaml", "there is no file campos.yaml; did you mean 'campus.yaml'"),
        ("x" * 5000, "neither a file"),
        ("a\0/b", "there is no file"),
        ("./", "not a regular file"),
    ],
    ids=range(5),
)
def test_an_experiment_that_is_not_there(write, name, message):
    write("campus.yaml", CAMPUS)
    with pytest.raises(InputError, match=message):
        load(name)


def test_a_blank_name_is_the_files(tmp_path):
    path = tmp_path / "roof.yaml"
    path.write_text("name:\nbudget: 9\nchannels: {type: bernoulli, idle: [1, 0]}")
    assert load(path).name == "roof"


def test_a_description_on_the_command_line_is_kept_whole():
    assert load(small(), ["description=Trial #2: rain"]).description == "Trial #2: rain"
