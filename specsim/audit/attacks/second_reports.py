"""A round that is reported twice gives two totals of a channel, over different users."""

from dataclasses import replace

from specsim.audit.attacks import share_reconstruction
from specsim.audit.attacks.inference import ClaimedSum, Knowledge
from specsim.audit.views import View
from specsim.protocols.messages import Notice


def subtract_reports(view: View, known: Knowledge) -> None:
    """Both reports have the same tie order, so its ranks pair the old labels with the new."""
    if not len(view.first_reports.body):
        return
    earlier = replace(view, messages=view.first_reports)
    # A user that was left out in a round still counted in that round's first report.
    first = Knowledge(view.public, {user: index + 1 for user, index in view.left_out.items()})
    share_reconstruction.read_labels(earlier, first)
    share_reconstruction.rebuild_sums(earlier, first)
    share_reconstruction.rebuild_totals(earlier, first)
    for sums, more in zip(known.sums, first.sums, strict=True):
        sums |= more
    ranks = {notice.round: notice.tie_order for _, _, notice in view.read(Notice)}
    for _, _, notice in earlier.read(Notice):
        index = notice.round
        for label, rank in enumerate(ranks.get(index, ())):
            old = notice.tie_order.index(rank)
            before, after = first.labelled[index].get(old), known.labelled[index].get(label)
            if before is not None and after is not None:
                channel = known.channel_of[index].get(label, first.channel_of[index].get(old))
                _subtract(known, index, channel, before, after)


def _subtract(known: Knowledge, index: int, channel: int | None, before: int, after: int) -> None:
    """It takes the sizes of the team, and so its channel, unless all that shrank are alike."""
    plan, teams = known.plan, known.teams[index]
    earlier = known.teams[index - 1] if index else plan.assignment.sensors_of
    if channel is not None:
        candidates = [channel]
    else:
        candidates = [c for c, team in enumerate(teams) if 0 < len(team) < len(earlier[c])]
    sizes = {(len(earlier[c]), len(teams[c])) for c in candidates}
    if len(sizes) != 1 or (channel is None and before == after):
        return
    [(was, left)] = sizes
    if was == left + 1:
        value = before // plan.weight(was) - after // plan.weight(left)
        if len(candidates) == 1:
            [sensor] = set(earlier[candidates[0]]).difference(teams[candidates[0]])
            known.sums[index][sensor] = value
        else:
            known.unlinked_sums.append(ClaimedSum(index, value, None))
