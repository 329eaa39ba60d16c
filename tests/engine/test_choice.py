"""Which studies the compiled engine takes. Nothing here runs it."""

import json
import sys
from importlib.metadata import distribution
from pydoc import locate
from types import FunctionType

import pytest
from pydantic import create_model

import specsim
from specsim.cli.app import app
from specsim.cli.studies import check
from specsim.core.choices import Engine
from specsim.core.compiled import compiled, try_without_compiling
from specsim.core.errors import InputError
from specsim.engine import obstacle, support
from specsim.protocols.threshold import Threshold
from specsim.study.execution import engines
from specsim.study.execution.engines import Engines
from tests.scenarios import FOUR_CHANNELS, mesh, scenario, settings

LARGE = {"channels": {"type": "bernoulli", "idle": [0.5] * 100}, "budget": 100_000, "runs": 100}


def described(experiment, asked="auto"):
    return Engines.for_all_of(experiment, asked).describe(experiment)


def obstacle_in(built):
    return obstacle(built, built.protocols[0])


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, None),
        ({"protocols": ["threshold", "ring"], "users_per_channel": 1}, None),
        ({"energy": {"transmit": 1, "default": {"sense": 1}, "user": {"receive": 1}}}, None),
        ({"protocols": ["packed"]}, "`protocols: packed`"),
        ({"protocols": [{"type": "additive", "comparators": 2}]}, "`protocols.comparators`"),
        ({"algorithm": "accepts-and-rejects"}, "`algorithm: accepts-and-rejects`"),
        ({"topology": {"type": "star"}}, "`topology: star`"),
        ({"topology": mesh(mtu=100)}, "`topology.link.mtu`"),
        ({"outages": [{"partition": "client"}]}, "`outages.partition`"),
        ({"liars": ["aggregator-1"]}, "`liars`"),
        ({"cpu": "epyc"}, "`cpu`"),
        ({"use": {"for": 5}}, "`use`"),
        ({"on_silent_user": "continue"}, "`on_silent_user`"),
        ({"users": 2}, "`users`"),
        ({"users_per_channel": 3}, "`users_per_channel`"),
        ({"fusion": "median", "protocols": ["plain"]}, "`fusion`"),
        ({"sensing": {"retune": "1ms"}}, "`sensing.retune`"),
        ({"topology": mesh(rate=1e4, duty_cycle=0.1)}, "`topology.link.duty_cycle`"),
        (
            {"topology": {"type": "mesh", "links": [{"between": ["client", "*"], "mtu": 99}]}},
            "`topology.links.mtu`",
        ),
        (
            {"topology": {"type": "mesh", "links": [["client", "user-1"]] * 9}},
            "more than 8 rules in `topology.links`",
        ),
    ],
)
def test_it_names_what_it_does_not_cover(changes, expected):
    assert obstacle_in(scenario(**changes)) == expected


def replaced(holder, path, change):
    if not path:
        return change(holder)
    if isinstance(holder, tuple):
        return (replaced(holder[0], path[1:], change),)
    return holder.model_copy(update={path[0]: replaced(getattr(holder, path[0]), path[1:], change)})


@pytest.mark.parametrize("path", ["", "protocols.0", "topology.link", "outages.0", "sensing"])
def test_a_new_setting_at_any_depth_is_not_covered_unless_it_has_its_default(path):
    changing = {"type": "changing", "start": FOUR_CHANNELS}
    changing["changes"] = [{"at": 1, "to": FOUR_CHANNELS}]
    built = scenario(channels=changing, outages=[{"node": "client"}])

    def in_a_later_release(made_up):
        def grow(old):
            kind = type(old)
            grown = create_model(
                kind.__name__, __base__=kind, __module__=kind.__module__, made_up=(int, 0)
            )
            return grown.model_construct(**dict(old), made_up=made_up)

        return replaced(built, path.split(".") if path else [], grow)

    assert obstacle_in(in_a_later_release(0)) is None
    key = f"{path}.made_up".replace(".0", "").lstrip(".")
    assert obstacle_in(in_a_later_release(1)) == f"`{key}`"


def test_a_subclass_is_not_covered_whatever_it_calls_itself():
    class Mine(Threshold):
        pass

    assert obstacle(scenario(), Mine(type="threshold")) == "the plugin `threshold`"


def test_the_list_names_only_settings_that_exist():
    for name, keys in support.ALLOWED.items():
        assert keys <= locate(name).model_fields.keys(), name


def test_every_built_in_channel_model_and_detector_is_covered_whole():
    for group in ("specsim.channels", "specsim.detectors"):
        for entry in distribution("specsim-dsa").entry_points.select(group=group):
            kind = entry.load()
            changed = kind.model_construct(**dict.fromkeys(kind.model_fields, "not the default"))
            built = scenario().model_copy(update={"channels": changed})
            assert obstacle(built, built.protocols[0]) is None, entry.name


def test_a_run_says_what_it_cannot_compile_although_asked_to(tmp_path, capsys):
    (tmp_path / "ring.yaml").write_text(json.dumps(settings(protocols=["ring"], runs=1)))
    file, out = str(tmp_path / "ring.yaml"), str(tmp_path / "out")
    app(["run", file, "--out", out, "--no-report", "--engine", "compiled"], standalone_mode=False)
    said = " ".join(capsys.readouterr().err.split())
    assert "simpy, since the compiled engine does not cover `protocols: ring`" in said
    assert Engines().notes(specsim.load(file)) == []
    assert Engines("compiled").notes(specsim.load(settings())) == []
    local = specsim.load(settings(protocols=["local"]))
    assert "sends no messages" in Engines("compiled").notes(local)[0]


def test_a_large_study_is_compiled_where_the_engine_covers_it():
    experiment = specsim.load(settings(**LARGE, protocols=["local", "threshold", "ring"]))
    assert described(experiment) == [
        "compiled for threshold",
        "simpy for ring, since the compiled engine does not cover `protocols: ring`",
    ]
    assert described(experiment, "simpy") == ["simpy, since you asked for it"]


def engine_for(runs, notify=print):
    """When so many runs are lacking of a large study."""
    experiment = specsim.load(settings(**LARGE, protocols=["threshold"]))
    chosen, point = Engines("auto", experiment), experiment.points[0]
    [protocol] = point.scenario.protocols
    chosen.expect(point.scenario, protocol, runs)
    chosen.job(point, protocol, notify)
    return chosen.kind(point.scenario, protocol).engine


@pytest.mark.parametrize(
    ("loaded", "on_disk", "least"), [(True, True, 1), (False, True, 2), (False, False, 16)]
)
def test_the_engine_takes_over_once_it_saves_what_its_start_costs(
    monkeypatch, loaded, on_disk, least
):
    """A run takes about 1 s on SimPy, as do loading the engine and a sixteenth of compiling it."""
    notes = []
    monkeypatch.setattr(engines, "_is_loaded", lambda: loaded)
    monkeypatch.setattr(engines, "_load_if_compiled", lambda: on_disk)
    monkeypatch.setattr(engines, "load_engine", lambda: notes.append("compiled"))
    assert {engine_for(runs, notes.append) for runs in range(1, least)} <= {"simpy"}
    assert notes == []
    assert engine_for(least, notes.append) == "compiled"
    assert [note.split()[0] for note in notes] == ([] if on_disk else ["waiting", "compiled"])


def seven():
    return 7


def test_a_look_for_compiled_code_compiles_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    results = []

    def in_a_new_process():
        results.append(compiled(FunctionType(seven.__code__, globals()))())

    assert not try_without_compiling(in_a_new_process)
    in_a_new_process()
    assert try_without_compiling(in_a_new_process)
    next(tmp_path.rglob("*.nbc")).unlink()
    assert not try_without_compiling(in_a_new_process)
    assert results == [7, 7]


def test_processor_times_that_are_plotted_together_come_from_one_engine():
    experiment = specsim.load(settings(**LARGE, figures=["running-time"]))
    assert "running-time" in described(experiment)[0]


def test_a_small_study_does_without_numba(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    monkeypatch.setattr("specsim.engine.simulate", None)
    assert len(specsim.run(settings(runs=2)).runs) == 2
    assert described(specsim.load("quickstart")) == [
        "simpy, since the study is too small to gain from the compiled engine"
    ]


def test_an_unknown_engine_is_refused():
    with pytest.raises(InputError, match=r"no engine 'simply'.*simpy"):
        specsim.run(settings(), engine="simply")


def test_check_names_the_engine(capsys):
    check("quickstart", runs=1, engine=Engine.SIMPY)
    assert "engine:   simpy, since you asked for it\n" in capsys.readouterr().out
