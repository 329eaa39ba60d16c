"""What the baselines have in common: a server runs the rounds, and the client gets the result."""

from abc import abstractmethod

from specsim.network.names import CLIENT, COMPARATOR, SERVER
from specsim.protocols.base import PrivateAgainst, Protocol
from specsim.protocols.context import Plan
from specsim.protocols.messages import Ciphertext, Lineup, Request, Result, Verdict
from specsim.protocols.roles import Collector, Conductor, Role


class BaselineClient(Role):
    def start(self) -> None:
        self.node.send(SERVER, Request(self.plan.budget))

    def receive(self, sender: str, body: Result) -> None:
        self.listener.choose(*body.channels)


class Server(Conductor):
    def start(self) -> None:
        """It waits for the client's request."""

    def announce(self, *channels: int) -> None:
        self.node.send(CLIENT, Result(self.round_index, channels))


class RelayServer(Server, Collector[bytes]):
    """Passes the users' ciphertexts to the comparator, in tie order and without names."""

    def receive(self, sender: str, body: Request | Ciphertext | Verdict) -> None:
        if isinstance(body, Ciphertext):
            self.collect(body.label, body.ciphertext)
        elif isinstance(body, Verdict):
            rejected = [self._lined_up[place] for place in body.rejected]
            accepted = [self._lined_up[place] for place in body.accepted]
            self.end_round(rejected, self._silent, accepted)
        else:
            self.begin_round()

    def compare(self, reports: dict[int, list[bytes]], silent: list[int]) -> None:
        self._lined_up, self._silent = self.in_tie_order(reports), silent
        ciphertext = [self.encrypted_sum(channel, reports[channel]) for channel in self._lined_up]
        self.node.send(
            COMPARATOR, Lineup(self.round_index, self.round.rule, self.wanted, ciphertext)
        )

    def encrypted_sum(self, channel: int, reports: list[bytes]) -> bytes:
        return reports[0]


class DecryptingComparator(Role):
    def receive(self, sender: str, body: Lineup) -> None:
        sums = dict(enumerate(map(self.decrypt, body.ciphertext)))
        self.compute("compare", len(sums))
        rejected, accepted = body.rule.apply(sums, range(len(sums)), body.wanted)
        self.node.send(SERVER, Verdict(body.round, rejected, accepted=accepted))

    @abstractmethod
    def decrypt(self, ciphertext: bytes) -> int: ...


class RelayedProtocol(Protocol):
    """Users, a server that cannot read their sums, and a comparator that can."""

    follows_assignment = True
    drops_users = True
    chooses_several = True
    orders_choice = True
    applies_rules = True

    @property
    def private_against(self) -> PrivateAgainst:
        return PrivateAgainst(aggregators=1, nodes=0)

    def nodes(self, plan: Plan) -> list[str]:
        return [CLIENT, *plan.users, SERVER, COMPARATOR]

    def messages(self, plan: Plan) -> int:
        return super().messages(plan) + 2 * len(plan.active_counts()) + 2
