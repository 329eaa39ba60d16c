"""A selection inside somebody else's SimPy model."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from inspect import Parameter, signature
from itertools import count
from math import ulp
from numbers import Integral
from time import monotonic
from typing import Any
from weakref import WeakKeyDictionary

import simpy

from specsim.core.errors import InputError, suggest
from specsim.core.notes import warn
from specsim.core.streams import Streams
from specsim.experiment.experiment import Source, load
from specsim.experiment.scenarios import Selection
from specsim.network.delivery.base import Network
from specsim.network.delivery.host import Transport
from specsim.protocols.base import Protocol
from specsim.simulation.episode import Episode
from specsim.simulation.networked_run import NetworkedRun
from specsim.simulation.outcome import Outcome, RoundRecord
from specsim.simulation.run import Run, start_selection
from specsim.simulation.tracing.observer import Observer
from specsim.simulation.world import SecondaryNetwork, World

_COUNTERS: WeakKeyDictionary[simpy.Environment, dict[object, Iterator[int]]] = WeakKeyDictionary()


class RunningSelection(simpy.Process):
    """Yield it for the Outcome. `interrupt()` ends it at once, as failed.

    Its methods may be called from an observer or from `is_idle`. They take effect at the same
    simulated time, once the step that is under way is over.
    """

    def __init__(self, episode: Episode) -> None:
        run = start_selection(episode)
        super().__init__(episode.world.env, _until_interrupted(run, episode))
        self._run = run if isinstance(run, NetworkedRun) else None

    @property
    def nodes(self) -> list[str]:
        """The names that `take_down` and `bring_up` take."""
        return list(self._run.network.nodes) if self._run else []

    def take_down(self, node: str) -> None:
        """Stop a node until `bring_up`. It keeps its state."""
        self._switch(Network.take_down, node)

    def bring_up(self, node: str) -> None:
        self._switch(Network.bring_up, node)

    def interrupt(self, cause: Any = None) -> None:
        if self.env.active_process is self:
            self._after_this_step(partial(super().interrupt, cause))
        else:
            super().interrupt(cause)

    def _switch(self, change: Callable[[Network, str], None], node: str) -> None:
        if self._run is None:
            raise InputError("this protocol has no network, so no node of it can go down")
        if node not in self._run.network.nodes:
            raise InputError(f"there is no node '{node}'; {suggest(node, self.nodes)}")
        self._after_this_step(partial(change, self._run.network, node))

    def _after_this_step(self, act: Callable[[], None]) -> None:
        """SimPy starts a process before anything else that is due at the same time."""

        def process() -> Generator[simpy.Event, Any, None]:
            if self._running:
                act()
            yield from ()

        if self._running:
            self.env.process(process())

    @property
    def _running(self) -> bool:
        return not (self._run.ended if self._run else self).triggered


def select_channel(
    env: simpy.Environment,
    experiment: Source,
    protocol: str | None = None,
    run: int | None = None,
    *,
    point: int = 0,
    is_idle: Callable[..., bool] | None = None,
    channels: Sequence[str] | None = None,
    network: Transport | None = None,
    observer: Observer | None = None,
) -> RunningSelection:
    """Start one selection at `env.now`. It never runs the environment.

    `protocol` is a label, by default that of the experiment's first protocol, and `point` counts
    the points of its sweep. `run` picks the random streams, and by default counts the earlier calls
    in `env`. `is_idle(channel)` replaces its channel model, and is asked at the time
    of each reading; `channels` then names them, if the experiment does not. As
    `is_idle(channel, user)` it is also told who asks. `network` replaces its topology.
    """
    if is_idle is not None and not callable(is_idle):
        raise InputError("`is_idle` is a function that takes a channel's name")
    if channels is not None:
        with _wall_clock_stopped(env):
            experiment = _with_channels(experiment, channels, is_idle is not None)
    shared = SharedWorld(env, experiment, run, point=point, network=network)
    shared._world.is_idle = None if is_idle is None else _with_user(is_idle)
    return shared.select_channel(protocol, observer=observer)


class SharedWorld:
    """An experiment's channels, positions and outages, which run on in your model's time.

    Their time 0 is `env.now` when it is made. `run`, `point` and `network` are as for
    `select_channel`. It schedules no event of its own.
    """

    def __init__(
        self,
        env: simpy.Environment,
        experiment: Source,
        run: int | None = None,
        *,
        point: int = 0,
        network: Transport | None = None,
    ) -> None:
        with _wall_clock_stopped(env):
            points = load(experiment).points
            if not (_is_index(point) and point < len(points)):
                raise InputError(f"there is no point {point!r}; give 0 to {len(points) - 1}")
            self._scenario = scenario = points[point].scenario.as_selection("run in your model")
            if run is not None and not _is_index(run):
                raise InputError(f"there is no run {run!r}; give a whole number from 0")
            if ulp(env.now) > scenario.slot:
                raise InputError("`env.now` is too large to count slots in; start nearer to 0")
            self._counters = _COUNTERS.setdefault(env, defaultdict(count))
            earlier_calls = next(self._counters["calls"])
            streams = Streams(scenario.seed, earlier_calls if run is None else int(run))
            self._world = World(scenario.spectrum, streams, env)
        self._transport = network
        self._networks: dict[str, SecondaryNetwork] = {}
        self._place = {name: at for at, name in enumerate(scenario.spectrum.names)}

    @property
    def channels(self) -> list[str]:
        return list(self._place)

    def is_idle(self, channel: str) -> bool:
        """The true state of the channel in the present slot."""
        if not self._scenario.spectrum.binary:
            raise InputError("these channels give rewards, not idle or busy")
        if channel not in self._place:
            advice = suggest(str(channel), self._place)
            raise InputError(f"there is no channel '{channel}'; {advice}")
        slot = self._scenario.slot
        start = int(self._world.elapsed / slot + 1e-6) * slot
        return bool(self._world.activity.total(self._place[channel], start, slot, 1))

    def select_channel(
        self, protocol: str | None = None, *, observer: Observer | None = None
    ) -> RunningSelection:
        """Start a selection at `env.now`. Each protocol keeps its nodes from one to the next."""
        scenario, world, transport = self._scenario, self._world, self._transport
        chosen = scenario.protocols[0] if protocol is None else scenario.protocol(protocol)
        with _wall_clock_stopped(world.env):
            if not (secondary := self._networks.get(chosen.label)):
                warn(scenario.notes(channels=world.is_idle is None, topology=transport is None))
                if isinstance(world.env, simpy.RealtimeEnvironment):
                    _load_libraries(scenario, chosen)
                secondary = SecondaryNetwork(world, scenario, chosen, world.streams, transport)
                self._networks[chosen.label] = secondary
            # A run's selections are numbered across the environment, so no mask is used twice.
            key = chosen.type, world.streams.seed, world.streams.run
            secondary.selections = next(self._counters[key])
            return RunningSelection(Episode(secondary, observer))


def _is_index(number: object) -> bool:
    return isinstance(number, Integral) and int(number) >= 0


def _with_user(is_idle: Callable[..., bool]) -> Callable[[str, str], bool]:
    """The user goes to a second argument that is required, or to `user=None`.

    Any other default is the host's own value, as in `lambda name, user=primary_user: ...`.
    """
    try:
        further = list(signature(is_idle).parameters.values())[1:]
    except ValueError:  # some built-in functions have no signature
        further = []
    for each in further:
        if each.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            continue
        if each.default is Parameter.empty and each.kind != Parameter.KEYWORD_ONLY:
            return is_idle
        if each.name == "user" and (each.default is None or each.default is Parameter.empty):
            return lambda channel, user: is_idle(channel, user=user)
    return lambda channel, user: is_idle(channel)


@contextmanager
def _wall_clock_stopped(env: simpy.Environment) -> Iterator[None]:
    """Setting up takes no simulated time, so a real-time host must not count it as lateness."""
    started = monotonic()
    try:
        yield
    finally:
        if isinstance(env, simpy.RealtimeEnvironment):
            env.real_start += monotonic() - started  # `sync` is right only at the initial time


def _load_libraries(scenario: Selection, protocol: Protocol) -> None:
    """Run one round aside, so that whatever it imports on first use is there, in plugins too."""
    with suppress(InputError):  # the host may have replaced the part that is at fault
        secondary = SecondaryNetwork.alone(scenario, protocol, Streams(scenario.seed, 0))
        secondary.world.hosted = True
        selection = RunningSelection(Episode(secondary, first_round := _FirstRound()))
        while selection.is_alive and not first_round.over:
            selection.env.step()


class _FirstRound(Observer):
    over = False

    def on_round_end(self, round_index: int, record: RoundRecord) -> None:
        self.over = True


def _with_channels(source: Source, names: Sequence[str], host_senses: bool) -> Source:
    if not host_senses:
        raise InputError("`channels` only names the channels; give `is_idle` to sense them")
    if isinstance(names, str) or len(set(names)) < len(names):
        raise InputError("`channels` is a list of names, each given once")
    if not all(isinstance(name, str) for name in names):
        raise InputError("`is_idle` is asked by name, so write `channels` as text, like ['1', '2']")
    never_read = {"type": "bernoulli", "idle": dict.fromkeys(names, 0.5)}
    return load(source, {"channels": never_read})


def _until_interrupted(run: Run, episode: Episode) -> Generator[simpy.Event, Any, Outcome]:
    try:
        outcome = yield from run.process()
    except simpy.Interrupt as interrupt:
        cause = "" if interrupt.cause is None else f": {interrupt.cause}"
        return run.abort(f"interrupted{cause}")
    if outcome.selected and episode.world.is_idle is None:
        warn(episode.scenario.notes_on_run(episode.world.elapsed))
    return outcome
