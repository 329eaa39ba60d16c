"""A coalition in a table is its members, joined by `+`."""

from specsim.network.names import numbered, role_of


def aggregator_count(coalition: str) -> int:
    """The size of a coalition of aggregators alone, and 0 for any other."""
    members = coalition.split("+")
    return len(members) if all(role_of(member) == "aggregator" for member in members) else 0


def short_name(coalition: str) -> str:
    """Such as `aggregator-1..5`, for those five."""
    members = coalition.split("+")
    role, _, first = members[0].partition("-")
    if len(members) > 1 and first.isdecimal():
        last = int(first) + len(members) - 1
        if members == numbered(role, last)[int(first) - 1 :]:
            return f"{members[0]}..{last}"
    return coalition
