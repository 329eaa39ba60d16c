"""The table of metrics: every column of the runs and of the summary.

The store, the CSV files, the printed summary, the page, LaTeX, the axes and the manual all read it.
To add a metric, give `Outcome` a field or a property of its name, and add its entry here.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from math import isnan
from operator import attrgetter, itemgetter
from typing import Any, Literal, NamedTuple

from specsim.core.units import format_seconds
from specsim.study.analysis import estimators as by
from specsim.study.analysis.display import joules, number, percent, size
from specsim.study.analysis.estimators import CellRuns, Estimator


class Unit(NamedTuple):
    name: str
    write: Callable[[Any], str]


TEXT = Unit("text", str)
BOOLEAN = Unit("true or false", str)
NUMBER = Unit("number", number)
FRACTION = Unit("fraction", percent)
FINE_FRACTION = Unit("fraction", "{:.1%}".format)
POINTS = Unit("fraction", lambda difference: f"{100 * difference:+.1f}")
SECONDS = Unit("seconds", format_seconds)
BYTES = Unit("bytes", size)
JOULES = Unit("joules", joules)


@dataclass(eq=False)
class Metric:
    name: str
    unit: Unit
    meaning: str
    summary: Estimator | None = None
    """Without it, the metric is not in the summary."""
    _: KW_ONLY
    source: Literal["outcome", "usage", "repeat", "host"] | None = "outcome"
    """What measures it in each run. Without one, the metric is only in the summary."""
    of: str = ""
    """The column, or the condition in SQL, that is summarised, if it is not the metric itself."""
    optional: bool = False
    """Whether the tables leave it out if no run has measured it."""
    when: Callable[[CellRuns], object] = lambda runs: True
    """Whether a row of the summary has it."""
    title: str = ""
    """Its name on an axis, without the unit. By default that is its heading."""
    heading: str = ""
    """Its heading, if the summary prints it. `{baseline}` is the baseline's label."""
    printed_when: Callable[[Mapping[str, Any]], object] = lambda row: True
    prints_interval: bool = False
    of_all_selections: bool = False
    """Where runs select more than once, it is printed in place of those of the first selection."""

    def __post_init__(self) -> None:
        self.title = self.title or self.heading.capitalize()

    @cached_property
    def columns(self) -> list[str]:
        """The names in what is summarised."""
        return re.findall(r"\w+", self.of or self.name)

    @property
    def is_boolean(self) -> bool:
        """Whether each run's value is true or false."""
        return self.unit is BOOLEAN or self.summary is by.FRACTION

    @property
    def meaning_in_summary(self) -> str:
        if self.source and self.summary:
            return f"{self.meaning} The summary has {self.summary.meaning}."
        return self.meaning

    @property
    def legend(self) -> str:
        """What `text` means."""
        meaning = self.meaning_in_summary.replace("`", "")
        if not self.prints_interval:
            return meaning
        if self.summary is by.MEAN:
            return f"{meaning} After ± stands the half-width of its 95% confidence interval."
        return f"{meaning} The brackets give the 95% confidence interval."

    def text(self, row: Mapping[str, Any], interval: bool = True) -> str:
        """Its value in a row of the summary."""
        name, write = self.name, self.unit.write
        if (value := row[name]) != value:
            return "-"
        if not (interval and self.prints_interval) or isnan(high := row[f"{name}_high"]):
            return write(value)
        if self.summary is by.MEAN:
            return f"{write(value)} ± {write(high - value)}"
        low, high = (write(end).removesuffix("%") for end in (row[f"{name}_low"], high))
        return f"{write(value)} ({low}{' to ' if low[0] in '+-' else '-'}{high})"


def _derived(name: str, unit: Unit, meaning: str, summary: Estimator, **more: Any) -> Metric:
    """A metric that only the summary has."""
    return Metric(name, unit, meaning, summary, source=None, **more)


def _of_use(name: str, unit: Unit, meaning: str, **more: Any) -> Metric:
    return Metric(
        name, unit, f"With `use`, {meaning}", by.MEAN, source="usage", optional=True, **more
    )


_states_confidence, _has_faults = attrgetter("states_confidence"), attrgetter("has_faults")


def _comparisons(cost: str, words: str, unit: Unit, printed: bool) -> list[Metric]:
    """The ways in which a cost is set beside the baseline's, and beside its own without faults."""
    ratio, title = f"{cost.removesuffix('_s')}_ratio", words.capitalize()
    both = "over the runs that both finished"
    return [
        _derived(
            f"{cost}_diff",
            unit,
            f"This protocol's mean {words} minus the baseline's, {both}.",
            by.DIFFERENCE,
            of=cost,
        ),
        _derived(
            ratio,
            NUMBER,
            f"This protocol's {words} as a multiple of the baseline's, {both}. It includes the "
            "effect of any faults.",
            by.RATIO,
            of=cost,
            title=f"{title} vs the baseline",
            heading=f"{words} vs {{baseline}}",
            printed_when=lambda row: printed and "has_faults" not in row,
        ),
        _derived(
            f"fault_free_{ratio}",
            NUMBER,
            f"This protocol's {words} as a multiple of the baseline's, in runs that were made "
            "again without the faults.",
            by.FAULT_FREE_RATIO,
            of=cost,
            when=_has_faults,
            title=f"{title} vs the baseline, without faults",
            heading=f"fault-free {words} vs {{baseline}}",
            printed_when=lambda row: printed,
        ),
    ]


def _fault_effect(cost: str, words: str, title: str, heading: str = "") -> Metric:
    return _derived(
        f"fault_{cost.removesuffix('_s')}_ratio",
        NUMBER,
        f"The {words} with the faults, as a multiple of the {words} without them.",
        by.FAULT_RATIO,
        of=cost,
        when=_has_faults,
        title=title,
        heading=heading,
    )


def _gain(score: str, unit: Unit, method: str) -> Metric:
    meaning = f"This {method}'s {score} minus the baseline's, run for run."
    return _derived(f"{score}_diff", unit, meaning, by.GAIN, of=score)


def _of_all(name: str, unit: Unit, meaning: str, heading: str, **more: Any) -> Metric:
    return _of_use(name, unit, meaning, heading=heading, of_all_selections=True, **more)


def _by_name(*metrics: Metric) -> dict[str, Metric]:
    return {each.name: each for each in metrics}


_FINISHED = "status != 'failed'"
_RUNS = _derived(
    "runs", Unit("number", "{:,}".format), "The number of runs.", by.COUNT, of="1", heading="runs"
)
_CPU = Metric(
    "cpu_s",
    SECONDS,
    "The processor time that your machine spent on the run, which depends on the engine. It is the "
    "only column that changes when you repeat a run.",
    source="host",
)

OF_PROTOCOLS = _by_name(
    _RUNS,
    Metric("status", TEXT, "`ok`, `degraded` (a user was silent) or `failed`."),
    *(
        _derived(
            status, NUMBER, f"The number of `{status}` runs.", by.COUNT, of=f"status = '{status}'"
        )
        for status in ("ok", "degraded", "failed")
    ),
    _derived("right", NUMBER, "The number of correct runs.", by.COUNT, of="correct"),
    _derived(
        "wrong",
        NUMBER,
        "The number of runs that finished and were not correct.",
        by.COUNT,
        of=f"{_FINISHED} AND NOT correct",
    ),
    Metric("reason", TEXT, "What went wrong.", by.TROUBLE),
    Metric("chosen", TEXT, "The chosen channel. It is empty if the run failed.", by.CHOICE),
    _derived("chosen_runs", NUMBER, "The number of runs that chose `chosen`.", by.CHOICE),
    _derived("chosen_idle", NUMBER, "The idle fraction of `chosen`.", by.CHOICE),
    Metric(
        "best",
        TEXT,
        "The channel with the highest idle fraction, or the first of them if several tie. Channels "
        "that change with time are taken as they are when the run ends.",
        by.CHOICE,
    ),
    _derived(
        "best_idle",
        NUMBER,
        "The highest idle fraction. If the best channel depends on the time, this and "
        "`chosen_idle` are means over the runs.",
        by.CHOICE,
    ),
    _derived("best_ties", NUMBER, "The number of channels that tie for the best.", by.CHOICE),
    _derived(
        "finished",
        FRACTION,
        "The fraction of all runs that ended with a choice.",
        by.FRACTION,
        of=_FINISHED,
        title="Runs finished",
        heading="runs done",
    ),
    Metric(
        "correct",
        FRACTION,
        "Whether the run chose a best channel. A failed run is not correct.",
        by.FRACTION,
        title="Runs correct",
        heading="correct",
        prints_interval=True,
    ),
    _derived("baseline", TEXT, "The protocol with which this one is compared.", by.BASELINE),
    _derived("pairs", NUMBER, "The number of runs that both protocols finished.", by.PAIRING),
    _derived(
        "agreement",
        FRACTION,
        "Of the runs that both protocols finished, the fraction in which they chose the same "
        "channels, in any order.",
        by.AGREEMENT,
        title="Runs that agree with the baseline",
        heading="agrees with {baseline}",
    ),
    _derived(
        "correct_diff",
        POINTS,
        "This protocol's fraction of correct runs minus the baseline's, run for run.",
        by.DIFFERENCE_OF_FRACTIONS,
        of="correct",
        heading="points vs {baseline}",
        printed_when=lambda row: abs(row["correct_diff"]) > 0,
        prints_interval=True,
    ),
    _derived(
        "in_time",
        FRACTION,
        "With `deadline`, the fraction of all runs that decided within it, rightly or not.",
        by.FRACTION_IN_TIME,
        of=_FINISHED,
        when=lambda runs: runs.deadline,
        title="Decided in time",
        heading="in time",
    ),
    _derived(
        "success",
        FRACTION,
        "The fraction of all runs that were correct and, with `deadline`, also in time.",
        by.FRACTION_IN_TIME,
        of="correct",
        title="Correct and in time",
        heading="success",
        printed_when=lambda row: "in_time" in row,  # it otherwise equals `correct`
        prints_interval=True,
    ),
    Metric(
        "regret",
        NUMBER,
        "The highest idle fraction minus that of the chosen channel.",
        by.MEAN_OF_FINISHED,
        title="Mean regret",
    ),
    Metric(
        "rejected", TEXT, "The channels in the order of their rejection, joined by a vertical bar."
    ),
    Metric(
        "matches_plain",
        FRACTION,
        "Whether the protocol rejected the same channels as the plain algorithm does on the same "
        "sums.",
        by.FRACTION,
    ),
    Metric("pulls", NUMBER, "The number of readings taken."),
    Metric("rounds", NUMBER, "The number of rounds finished."),
    Metric("nodes", NUMBER, "The number of nodes in the protocol.", title="Nodes"),
    Metric(
        "duration_s",
        SECONDS,
        "The simulated time until the client knows its channel or the run fails.",
        by.MEAN_OF_FINISHED,
        title="Duration",
    ),
    _derived(
        "duration_median_s",
        SECONDS,
        "The median simulated time to a choice, in the runs that finished.",
        by.MEDIAN,
        of="duration_s",
        title="Median time to decide",
        heading="median time",
    ),
    _derived(
        "duration_p95_s",
        SECONDS,
        "The time within which 95% of the finished runs had decided.",
        by.P95,
        of="duration_s",
        title="95th percentile of the time",
        heading="p95 time",
    ),
    _derived(
        "pulls_median",
        NUMBER,
        "If the algorithm states a confidence, the median number of readings in the finished runs.",
        by.MEDIAN,
        of="pulls",
        when=_states_confidence,
        heading="median readings",
    ),
    _derived(
        "rounds_median",
        NUMBER,
        "If the algorithm states a confidence, the median number of rounds in the finished runs.",
        by.MEDIAN,
        of="rounds",
        when=_states_confidence,
    ),
    Metric(
        "sensing_s",
        SECONDS,
        "How much of the duration was spent sensing.",
        by.MEAN_OF_FINISHED,
        title="Mean time sensing",
    ),
    Metric(
        "messages",
        NUMBER,
        "The number of messages sent for the first time.",
        by.MEAN,
        title="Messages in a run",
        heading="messages",
    ),
    Metric("retransmissions", NUMBER, "The number of repeated messages.", by.MEAN),
    Metric(
        "bytes",
        BYTES,
        "Everything that was sent, including headers and acknowledgements.",
        by.MEAN,
        title="Bytes in a run",
        heading="bytes",
    ),
    _CPU,
    Metric(
        "compute_s",
        SECONDS,
        "The simulated time of computation, added up over all nodes.",
        by.MEAN,
        title="Computing in a run",
        heading="computing",
        printed_when=itemgetter("compute_s"),
    ),
    Metric(
        "liars",
        TEXT,
        "The aggregators that were caught lying. If you sweep `liars`, this column is called "
        "`liars_found`.",
    ),
    _of_use(
        "throughput",
        FINE_FRACTION,
        "the fraction of slots in which the client transmitted successfully.",
        heading="throughput",
        prints_interval=True,
    ),
    _of_use(
        "hopping_throughput",
        FINE_FRACTION,
        "the throughput of a client that never selects, and tries all channels in random order.",
        title="Throughput of hopping",
        heading="hopping throughput",
    ),
    _gain("throughput", FRACTION, "protocol"),
    _of_use(
        "collisions",
        FRACTION,
        "the fraction of slots in which the client transmitted while the channel was busy.",
        heading="collisions",
    ),
    _of_use(
        "hopping_collisions",
        FRACTION,
        "the collisions of the client that never selects.",
        heading="hopping collisions",
    ),
    _of_use("no_channel_s", SECONDS, "the time for which the client had no channel."),
    _of_use(
        "oracle_throughput",
        FRACTION,
        "the throughput of an oracle that switches at once to the channel that will be most idle.",
    ),
    _of_use("oracle_collisions", FRACTION, "the collisions of that oracle."),
    _of_use(
        "random_throughput",
        FRACTION,
        "the expected throughput of a client that switches at once to a random channel.",
    ),
    _of_use("random_collisions", FRACTION, "the expected collisions of that client."),
    _of_all("selections", NUMBER, "the number of selections.", "selections"),
    _of_all(
        "failed_selections", NUMBER, "the number of selections that failed.", "selections failed"
    ),
    _of_all(
        "correct_selections",
        FRACTION,
        "the fraction of all selections that were correct. A failed one is not.",
        "selections correct",
        title="Correct selections",
    ),
    *(
        _of_all(
            f"total_{name}",
            unit,
            f"the {words} of all selections.",
            f"{words} in all",
            title=f"All {words}",
        )
        for name, unit, words in (
            ("messages", NUMBER, "messages"),
            ("bytes", BYTES, "bytes"),
            ("energy_j", JOULES, "energy"),
        )
    ),
    _of_use(
        "clashes",
        FRACTION,
        "the fraction of slots lost to other networks.",
        heading="clashes",
        printed_when=itemgetter("clashes"),
    ),
    _of_use("fairness", NUMBER, "Jain's index of the networks' throughputs.", title="Fairness"),
    _of_use(
        "handoffs",
        NUMBER,
        "how often the client changed channel.",
        heading="handoffs",
        printed_when=itemgetter("handoffs"),
    ),
    _of_use("vacates", NUMBER, "how often a busy verdict stopped a transmission.", title="Vacates"),
    _of_use("false_vacates", NUMBER, "how many of those were on a channel with no primary user."),
    _of_use(
        "vacate_mean_s",
        SECONDS,
        "the mean time from a primary user's return to the last slot that collided with it.",
        heading="time to vacate",
    ),
    _of_use("vacate_max_s", SECONDS, "the longest such time.", title="Longest time to vacate"),
    _of_use(
        "late_vacates",
        NUMBER,
        "how many of those times exceeded `move_time`.",
        heading="late vacates",
    ),
    _of_use("all_barred", FRACTION, "the fraction of slots in which every channel was barred."),
    Metric(
        "cause",
        TEXT,
        "A short name for what went wrong, by which you can group runs. It is empty if the run is "
        "`ok`.",
        by.TROUBLE,
    ),
    Metric(
        "selected",
        TEXT,
        "All the chosen channels, joined by a vertical bar. `chosen` is the first.",
    ),
    Metric(
        "confident",
        FRACTION,
        "Whether the algorithm reached its confidence before the budget ran out. It is empty for "
        "algorithms that state no confidence.",
        by.FRACTION,
        of="confident IS 1",
        when=_states_confidence,
        title="Runs confident",
        heading="confident",
    ),
    _derived(
        "confident_wrong",
        FRACTION,
        "The fraction of all runs that ended confident of a choice that was wrong.",
        by.FRACTION,
        of="confident IS 1 AND NOT correct",
        when=_states_confidence,
        title="Runs confident and wrong",
        heading="confident, wrong",
    ),
    Metric(
        "energy_j",
        JOULES,
        "With `energy`, what all nodes and relays spent.",
        by.MEAN,
        optional=True,
        title="Energy in a run",
        heading="energy",
    ),
    *(
        Metric(
            f"fault_free_{cost}",
            unit,
            f"The `{cost}` of the same run without its faults, if it was made again and finished.",
            source="repeat",
            optional=True,
        )
        for cost, unit in (("duration_s", SECONDS), ("messages", NUMBER), ("bytes", BYTES))
    ),
    *_comparisons("duration_s", "time", SECONDS, printed=True),
    *_comparisons("messages", "messages", NUMBER, printed=False),
    *_comparisons("bytes", "bytes", BYTES, printed=True),
    _fault_effect("duration_s", "time", "Slowdown from faults", "slowdown from faults"),
    _fault_effect("messages", "messages", "Growth in messages from faults"),
    _fault_effect("bytes", "bytes", "Growth in bytes from faults"),
    _derived(
        "has_faults",
        BOOLEAN,
        "Whether this sweep point has outages or liars.",
        by.REPEATS,
        when=_has_faults,
    ),
    _derived(
        "fault_free_pairs",
        NUMBER,
        "The number of runs that both protocols finished without the faults.",
        by.REPEATS,
        when=_has_faults,
    ),
    _derived(
        "fault_pairs",
        NUMBER,
        "The number of runs that finished both with the faults and without them.",
        by.REPEATS,
        when=_has_faults,
    ),
)

OF_NODES = _by_name(
    Metric("messages", NUMBER, "The messages that it sent for the first time.", title="Messages"),
    Metric("retransmissions", NUMBER, "The messages that it repeated."),
    Metric("bytes", BYTES, "Everything that it sent.", title="Bytes"),
    Metric("compute_s", SECONDS, "Its simulated time of computation.", title="Computing"),
    Metric("energy_j", JOULES, "The sum of the next three.", optional=True, title="Energy"),
    Metric("transmit_j", JOULES, "What it spent on transmitting.", optional=True),
    Metric("receive_j", JOULES, "What it spent on receiving.", optional=True),
    Metric("sense_j", JOULES, "What it spent on sensing.", optional=True),
)
"""Of one node in one run. The optional ones need `energy`. Any other column counts an operation."""

OF_POLICIES = _by_name(
    _RUNS,
    Metric(
        "regret",
        NUMBER,
        "The reward that was lost by not always taking the best channel.",
        by.MEAN,
        title="Mean regret",
        heading="regret",
        prints_interval=True,
    ),
    _derived("regret_std", NUMBER, "The regret's standard deviation.", by.DEVIATION, of="regret"),
    Metric(
        "throughput",
        FINE_FRACTION,
        "The fraction of slots in which the policy was on an idle channel.",
        by.MEAN,
        optional=True,
        heading="throughput",
        printed_when=lambda row: row["judged_by"] == "throughput",
        prints_interval=True,
    ),
    _derived("baseline", TEXT, "The policy with which this one is compared.", by.BASELINE),
    _gain("regret", NUMBER, "policy"),
    _gain("throughput", FRACTION, "policy"),
    _derived(
        "judged_by",
        TEXT,
        "The score that ranks the policies: `regret` if slots are independent and alike, and "
        "otherwise `throughput`.",
        by.JUDGE,
    ),
    Metric(
        "guarantee",
        TEXT,
        "The differential privacy that the policy claims. A per-step guarantee covers one slot's "
        "choice, and a global one covers all of them.",
        by.COMMONEST,
        heading="guarantee",
    ),
    _CPU,
)
