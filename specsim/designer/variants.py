"""The protocols that a search tries by itself. It knows them by their keys and declarations."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from pydantic import ValidationError

from specsim.core.errors import InputError
from specsim.core.units import NUMBER
from specsim.experiment.config.question import Privacy
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import PROTOCOLS, Protocol

SEARCHED_KEYS = ("threshold", "aggregators", "comparators", "secrets_per_block", "tolerate_liars")
# With one, `packed` is `threshold`. Each further one takes another share from every user.
_SUMS_IN_A_BLOCK = 2
_MOST_LIARS = 2
# Where nothing fails, a spare aggregator only helps when a message is lost or slow.
_SPARES, _SPARES_WITH_FAULTS = (0, 1), (0, 1, 2, 3, 5)
_LETTERS = {"threshold": "m", "aggregators": "N", "secrets_per_block": "k", "tolerate_liars": "e"}


def usual_protocols() -> list[dict[str, Any]]:
    """`paillier` is no more private than `centralized`, and takes far longer to simulate."""
    kinds = PROTOCOLS.working().items()
    return [{"type": name} for name, kind in kinds if kind.networked and name != "paillier"]


def variants(written: Mapping[str, Any], privacy: Privacy, scenario: Selection) -> list[Protocol]:
    """The protocol with the keys that were not written set in each way that is worth trying.

    Those are the ways that are just private enough, with a few spare aggregators. If none is
    private enough, one stands for them all.
    """
    lying = any(liar.sends_wrong_shares for liar in scenario.liars)
    defences: dict[str, Sequence[int]] = {
        "tolerate_liars": range(_MOST_LIARS + 1) if lying else [0],
        "comparators": [1, 2] if scenario.outages else [1],
    }
    valid = list(_valid(written, defences | _sizes(written, privacy)))
    valid = valid or list(_valid(written, {}))  # the defaults are the last resort
    valid = list(filter(_survives_its_liars, valid)) or valid
    private = [each for each in valid if privacy.is_met_by(each.private_against)]
    if not private:
        return valid[:1]
    least = min(each.private_against or (0, 0) for each in private)
    by_other_keys: dict[str, list[Protocol]] = {}
    for each in private:
        if (each.private_against or (0, 0)) == least:
            others = each.model_dump_json(exclude={"aggregators"})
            by_other_keys.setdefault(others, []).append(each)
    spares = _SPARES_WITH_FAULTS if scenario.outages else _SPARES
    return [alike[n] for alike in by_other_keys.values() for n in spares if n < len(alike)]


def _survives_its_liars(protocol: Protocol) -> bool:
    """`blind` also takes so few aggregators that it can only detect its liars, and stop."""
    liars = getattr(protocol, "tolerate_liars", 0)
    return not liars or getattr(protocol, "aggregators", 0) >= protocol.needed + liars


def completed(written: Mapping[str, Any], privacy: Privacy) -> object:
    """The protocol with an m and an N that suit the keys that were written, if there are any."""
    if not isinstance(written.get("type"), str):  # validation will say what is wrong with it
        return written
    with suppress(InputError):
        return next(_valid(written, _sizes(written, privacy)), written)
    return written


def _sizes(written: Mapping[str, Any], privacy: Privacy) -> dict[str, Sequence[int]]:
    least = max(privacy.aggregators, privacy.nodes) + 1
    block = NUMBER.parse_whole(written.get("secrets_per_block") or _SUMS_IN_A_BLOCK)
    threshold = max(least, NUMBER.parse_whole(written.get("threshold") or 0))
    most = 2 * (threshold + _MOST_LIARS) + block + max(_SPARES_WITH_FAULTS)
    return {
        "threshold": range(least, least + block),
        "secrets_per_block": [_SUMS_IN_A_BLOCK],
        "aggregators": range(least, most + 1),
    }


def _valid(written: Mapping[str, Any], ranges: Mapping[str, Sequence[int]]) -> Iterator[Protocol]:
    known = PROTOCOLS.find(written.get("type", "")).model_fields
    free = {key: values for key, values in ranges.items() if key in known and key not in written}
    for values in product(*free.values()):
        with suppress(InputError, ValidationError):
            yield PROTOCOLS.build({**written, **dict(zip(free, values, strict=True))})


def describe(protocol: Protocol) -> str:
    """Such as `threshold (m=3, N=5, standby)`."""
    values = {letter: getattr(protocol, key, None) for key, letter in _LETTERS.items()}
    parts = [f"{letter}={value}" for letter, value in values.items() if value]
    if getattr(protocol, "comparators", 1) > 1:
        parts.append("standby")
    return f"{protocol.label} ({', '.join(parts)})" if parts else protocol.label
