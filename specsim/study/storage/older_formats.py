"""What stores of formats 1 and 2 lack. It is supplied as they are read, and they stay unchanged."""

from typing import Any

from specsim.core.errors import InputError
from specsim.experiment.scenarios import Learning, Selection
from specsim.protocols.base import PROTOCOLS
from specsim.simulation.outcome import Cause
from specsim.study.storage.stored_scenario import declared_by, swept_units

# Runs of format 1 have no cause. The first of these phrases that is in their reason gives it.
_PHRASES = {
    "; down: ": Cause.NODE_DOWN,
    "; down for part of that time: ": Cause.NODE_DOWN,
    "; cut off: ": Cause.CUT_OFF,
    "wrong shares": Cause.WRONG_SHARES,
    "no progress for ": Cause.LOST_OR_SLOW,
}
_CAUSE_FROM_REASON = (
    f"CASE WHEN status = 'ok' THEN '' WHEN status = 'degraded' THEN '{Cause.SILENT_USER}' "
    + " ".join(f"WHEN instr(reason, '{text}') THEN '{cause}'" for text, cause in _PHRASES.items())
    + f" ELSE '{Cause.GAVE_UP}' END"
)
DERIVED_FIELDS = {"cause": _CAUSE_FROM_REASON, "selected": "chosen"}
"""The SQL for fields that older runs lack. Any other field that they lack is empty."""


def complete_point(fields: dict[str, Any]) -> None:
    """Formats 1 and 2 hold little but the settings, so the classes at hand supply the rest."""
    settings, private_against = fields["settings"], fields.pop("private_against", None)
    kind = Learning if "policies" in settings else Selection
    fields |= {"units": swept_units(fields["values"], settings, kind), "declared": {}}
    for each in settings.get("protocols", ()):
        try:
            declared = declared_by(PROTOCOLS.build(each))
        except (InputError, ValueError):  # a missing plugin, or settings that are now refused
            declared = {"needed": 0, "private_against": None}
        if private_against:
            declared["private_against"] = private_against[each["label"]]
        fields["declared"][each["label"]] = declared
