"""Small studies for the figures' tests, each made once, and ways to read a figure back."""

from functools import cache

from specsim import load
from tests import running

CHANNELS = {"type": "bernoulli", "idle": [0.8, 0.7, 0.4, 0.2]}
ODD = ("<img src=x onerror=alert(1)>", "$\\nonsense$", "=1+1", "_hidden")

_EXPERIMENTS = {
    "faulty": {
        "topology": {"type": "star", "link": {"delay": "10ms", "jitter": "2ms", "loss": 0.05}},
        "outages": [{"node": "aggregator-2", "from": 0.3}],
        "patience": 3,
    },
    "odd": {
        "name": "<b>$x$ & =y",
        "channels": {"type": "bernoulli", "idle": dict(zip(ODD, CHANNELS["idle"], strict=True))},
        "protocols": [{"type": "local", "label": label} for label in ODD[:2]],
    },
    "one axis": {"protocols": ["local", "plain"], "sweep": {"budget": [400, 20, 100]}},
    "in step": {"protocols": ["plain"], "sweep": {"budget, patience": [[20, 1], [100, 2]]}},
    "text": {"protocols": ["local"], "sweep": {"algorithm": ["uniform", "sequential-halving"]}},
    "two axes": {
        "deadline": 0.5,
        "topology": {"type": "mesh"},
        "protocols": ["plain"],
        "sweep": {"topology.link.delay": ["5ms", "50ms"], "budget": [20, 50, 100]},
    },
    "growing": {
        "runs": 1,
        "channels": {"type": "bernoulli", "idle": 0.5, "count": 2},
        "protocols": ["local", "plain", {"type": "local", "label": "again"}],
        "sweep": {"channels.count": [2, 3, 4, 5, 16], "seed": [1, 2]},
    },
    "three axes": {
        "protocols": ["local"],
        "sweep": {"seed": [1, 2], "merge_phases": [True, False], "budget": [20, 50, 100]},
    },
    "availability": {
        "budget": 8,
        "patience": 1,
        "outages": [{"node": "aggregator-*", "availability": 0.5}],
        "protocols": ["plain", "additive", {"type": "threshold", "aggregators": 3, "threshold": 2}],
        "sweep": {"outages.0.availability": [0.5, 0.9]},
    },
    "noise": {
        "protocols": [{"type": "local", "label": "noisy", "noise": {"epsilon": 1}}, "additive"],
        "sweep": {"protocols.noisy.noise.epsilon": [0.01, 10]},
    },
    "noise and budget": {
        "protocols": [{"type": "local", "label": "noisy", "noise": {"epsilon": 1}}, "local"],
        "sweep": {"protocols.noisy.noise.epsilon": [0.01, 10], "budget": [8, 900]},
    },
    "crowded": {
        "runs": 1,
        "protocols": ["plain"],
        "topology": {"type": "topohub", "name": "topozoo/Geant2012"},
    },
    "use": {
        "channels": {"type": "markov", "mean_idle": [2, 3, 1], "mean_busy": 1},
        "protocols": ["plain"],
        "use": {"for": 10, "reselect_every": 2},
    },
    "wide": {"channels": {"type": "bernoulli", "count": 100, "idle": 0.5}, "budget": 900}
    | {"protocols": ["plain"], "runs": 1},
    "policies": {"budget": None, "horizon": 3000}
    | {"policies": [{"type": "dp-se", "epsilon": 1}, {"type": "dp-se", "epsilon": 9}]},
    "swept policy": {"budget": None, "horizon": 50, "sweep": {"seed": [1, 2]}}
    | {"policies": [{"type": "dp-se", "epsilon": 1}]},
    "many policies": {"budget": None, "horizon": 300, "runs": 1}
    | {"policies": [{"type": "dp-se", "label": f"p{n}", "epsilon": 1 + n % 2} for n in range(9)]},
}


def written(name):
    return {"runs": 6, "budget": 100, "channels": CHANNELS} | _EXPERIMENTS[name]


@cache
def results_of(name):
    return running.run(load(written(name)), jobs=1)


def panel(figure, title):
    (found,) = (ax for ax in figure.axes if title in (ax.get_title("left"), ax.get_ylabel()))
    return found


def tagged(ax, gid):
    (found,) = (artist for artist in ax.get_children() if artist.get_gid() == gid)
    return found


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label().startswith(label))
    return found


def names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]
