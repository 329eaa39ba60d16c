import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specsim.core.errors import InputError
from specsim.core.yamlfile import parse_yaml
from specsim.experiment import load
from tests.experiment.samples import CAMPUS, SMALL, small

UNSWEPT = CAMPUS.partition("sweep:")[0]


def refusal(*arguments):
    with pytest.raises(InputError) as caught:
        load(*arguments)
    return str(caught.value)


def assert_reads(message, pattern):
    assert re.fullmatch(re.escape(pattern).replace(r"\.\.\.", ".*"), message), message


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("budget:", "budgte:", "4: budgte: unknown key; did you mean 'budget'?"),
        ("runs:", "Runs:", "3: Runs: unknown key; did you mean 'runs'?"),
        ("jitter", "jiter", "12: topology.link.jiter: unknown key; did you mean 'jitter'?"),
        ("seed: 1", "runs: 1", "3: runs: repeated key, first on line 2; remove one of them"),
        ("20ms", "20kHz", "12: topology.link.delay: 'kHz' is not a unit of a time; use ..."),
        ("0.01", "1.5", "12: topology.link.loss: 1.5 is too large; use 1 or less"),
        ("0.01", "150%", "12: topology.link.loss: 150% is too large; use 1 or less"),
        ("mesh", "lan", "11: topology.type: 'lan' is a bundled file, ...write `topology: lan`"),
        ("name: campus", "cpu: epyc.yaml", "1: cpu: ...for the bundled one, write epyc"),
        ("0.6,", "-1,", "8: channels.idle.1: -1 is too small; use 0 or more"),
        ("0.6,", "~,", "8: channels.idle.1: the key has no value; give one, or leave the key out"),
        ("2000", "2e9", "4: budget: 2e9 is too large; use 1000000000 or less"),
        ("2000", "2,000", "4: budget: '2,000' is not a number; write it like 2000 or 1e5"),
        ("2000", "3", "4: budget: ..."),
        ("budget: 2000", "", "1: budget: this key is missing; add it, since it has no default"),
        ("runs: 100", "runs: 0", "3: runs: 0 is too small; use 1 or more"),
        ("runs: 100", "runs: {until: 1%}", "3: runs.max: this key is missing; ..."),
        ("runs: 100", "runs: {until: 1, max: 9}", "3: runs.until: ...; try 1%"),
        ("name: campus", "deadline: none", "1: deadline: none is read as text; write null..."),
        ("name: campus", "liars: None", "1: liars: None is read as text; write null..."),
        ("name: campus", "sensing.slot: 1ms", "1: sensing.slot: ...only `sweep` and --set take..."),
        ("name: campus", "name: ../up", "1: name: ...no slash"),
        ("name: campus", "figures: trade-off", "1: figures: ...write it like [trade-off]"),
        ("name: campus", "figures: [tradeoff]", "1: figures.0: ...did you mean 'trade-off'?"),
        ("name: campus", "horizon: 5", "1: horizon: it goes with `policies`, not `protocols`..."),
        ("name: campus", "merge_phases: maybe", "1: merge_phases: maybe is neither true nor..."),
        ("name: campus", "cpu: nothing.yaml", "1: cpu: there is no file ..."),
        ("ve-rejects", "ve-reject", "5: algorithm: ...did you mean 'successive-rejects'?"),
        ("bernoulli", "bernouli", "7: channels.type: ...did you mean 'bernoulli'?"),
        ("idle: [0.8, 0.6, 0.7, 0.7]", "file: gone.csv", "8: channels.file: there is no file ..."),
        ("{slot: 10ms}", "10ms", "9: sensing: ...choose from slot, detector, reward, retune"),
        ("- additive", "- aditive", "19: protocols.1: ...did you mean 'additive'?"),
        ("- additive", "- plain", "19: protocols.1..."),
        ("threshold: 6", "threshold: 11", "20: protocols.2.threshold: ..."),
        ("aggregators: 10", "aggregators: 256", "20: protocols.2.aggregators: ...255 or less"),
        ("aggregator-3", "agregator-3", "14: outages.0.node: ...did you mean 'aggregator-3'?"),
        ("until: 5s", "until: 1s", "14: outages.0.until: the outage ends before it begins; ..."),
        ("seed: 1", 'seed: "\\e[2J"', "2: seed: '\\x1b[2J' is not a number; ..."),
    ],
)
def test_a_mistake_is_told_with_file_line_and_key(write, right, wrong, message):
    path = write("e.yaml", UNSWEPT.replace(right, wrong, 1))
    assert_reads(refusal(path), f"e.yaml:{message}")


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        (
            "seed: [1, 2]\n  topology.link.loss:\n    - 0\n    - 2",
            "25: topology.link.loss: 2 is too large; use 1 or less"
            " (at the sweep point seed=1, topology.link.loss=2)",
        ),
        (
            "protocols.6-of-10.aggregators: [10, 5]",
            "20: protocols.2.threshold: ... (at the sweep point protocols.6-of-10.aggregators=5)",
        ),
        ("topology.lnk.delay: [1]", "22: topology.lnk: unknown key; did you mean 'link'?..."),
        ("budgt: [1]", "22: budgt: unknown key; did you mean 'budget'?"),
        ("protocols.6of10.grace: [1]", "22: protocols.6of10.grace: ...you mean '6-of-10'?..."),
        ("outages.2.until: [1]", "22: outages.2.until: ...use an index from 0 to 1..."),
        ("budget.low: [1]", "22: budget.low: `budget` holds the single value 2000..."),
        ("topology: [lan, lorra]", "22: topology: ...did you mean 'lora'?..."),
        ("budget: 500", "22: sweep.budget: a swept key needs a list of values..."),
        ("budget: []", "22: sweep.budget: a swept key needs a list of values..."),
        ("budget: {from: 1, to: 9}", "22: sweep.budget: the values are not a list..."),
        ("runs: [1, 2]", "22: sweep.runs: `runs` applies to the whole study..."),
        ("patience: [1s, 1000ms]", "22: sweep.patience.1: 1000ms repeats an earlier value..."),
        ("budget, seed: [[100, 1], [200]]", "22: sweep.budget, seed.1: ...must list 2 values"),
        ("seed: [1]\n  budget, seed: [[9, 1]]", "23: sweep.budget, seed: `seed` is swept twice..."),
        ("protocols.1.grace: [1]\n  protocols.additive.grace: [2]", "23: ...swept twice..."),
        pytest.param("a." * 500 + "a: [1]", "22: sweep.a.a...this is not a key...", id="deep"),
        ("- budget: [500]", "21: sweep: a sweep gives each key a list..."),
    ],
)
def test_a_mistake_in_a_sweep(write, sweep, message):
    assert_reads(refusal(write("e.yaml", f"{UNSWEPT}sweep:\n  {sweep}")), f"e.yaml:{message}")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("budget", "--set budget: write KEY=VALUE, such as budget=500"),
        ("budget=", "--set: budget: the key has no value; ..."),
        ("budget=[1", "--set budget:...not valid YAML..."),
        ("budget=-5", "--set: budget: -5 is too small; use 1 or more"),
        ("a..b=1", "--set: a..b: this is not a key; ..."),
        ("topology.link.dely=1", "--set: topology.link.dely: unknown key; did you mean 'delay'?"),
        ("liars.0.node=a", "--set: liars.0.node: `liars` has no entries to reach by index..."),
        ("protocols=[]", "--set: protocols: there are too few entries (0); give at least 1"),
        ("channels=scan.csv", "--set: channels: ...{type: ..., file: scan.csv}"),
        ("topology=net.yaml", "...net.yaml:3: topology.link.delay: 'soon' is not a time; ..."),
        ("topology=empty.yaml", "...empty.yaml:1: the file is empty; ..."),
    ],
)
def test_a_mistake_is_traced_to_set_or_a_named_file(write, override, message):
    write("net.yaml", "type: mesh\nlink:\n  delay: soon")
    write("empty.yaml", "")
    write("scan.csv", "")
    assert_reads(refusal(write("e.yaml", UNSWEPT), [override]), message)


def test_set_mends_a_mistake_in_the_file():
    assert small("topology=lan", topology="gone.yaml").identity == small().identity


def test_set_must_keep_axes_in_step():
    sweep = {"budget, seed": [[100, 1], [200, 2], [300, 3]]}
    assert "is swept together with budget" in refusal(SMALL | {"sweep": sweep}, ["seed=[1, 2]"])


def test_policies_take_a_fixed_number_of_runs():
    learning = {"channels": SMALL["channels"], "horizon": 99, "policies": ["ucb"]}
    said = refusal(learning | {"runs": {"until": 0.1, "max": 9}})
    assert said == "runs.until: experiments with `policies` need a fixed number of runs"


def test_a_dict_that_holds_itself():
    endless = {}
    endless["sweep"] = endless
    assert "contain themselves" in refusal(endless)


KEYS = [".".join(map(str, key)) for key in parse_yaml(CAMPUS, "campus").lines if key]
WORDS = ["type", "file", "label", "value", "mesh", "lan", "plain", "0", "1e999", "", "\0", "a, b"]
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 300) | st.floats() | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2)
    ),
    max_leaves=3,
)


@given(st.sampled_from([*KEYS, "cpu", "use", "audit", "liars"]), ANYTHING)
def test_any_value_at_any_key_is_taken_or_refused_as_bad_input(key, value):
    with suppress(InputError):
        experiment = load(parse_yaml(CAMPUS, "campus").data, {key: value})
        assert load(parse_yaml(experiment.to_yaml(), "again").data).identity == experiment.identity


def test_a_sweep_of_too_many_points_is_refused_before_any_is_built():
    sweep = {"budget": range(101), "seed": range(100)}  # a budget of 0 would be refused too
    assert_reads(refusal(SMALL | {"sweep": sweep}), "sweep: it has 10,100 points, ...10,000; ...")


def test_a_file_of_channels_is_no_experiment():
    assert_reads(refusal(SMALL["channels"]), "type: ...not an experiment; ...channels=FILE...")
