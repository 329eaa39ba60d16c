"""How long each node and relay has had its radio on."""

from collections import defaultdict


class Airtime:
    """Seconds by name, over every hop of every attempt and acknowledgement that was sent whole."""

    def __init__(self) -> None:
        self.transmitting: dict[str, float] = defaultdict(float)
        self.receiving: dict[str, float] = defaultdict(float)

    def add(self, sender: str, receiver: str, seconds: float, receiver_up: bool) -> None:
        """A receiver that is up listens to a frame even if it turns out to be damaged."""
        self.transmitting[sender] += seconds
        if receiver_up:
            self.receiving[receiver] += seconds
