"""A share that is forwarded alone, the moment it arrives, shows whose label it bears."""

from specsim.audit.attacks.inference import Knowledge
from specsim.audit.attacks.share_reconstruction import sharing_of
from specsim.audit.views import View
from specsim.protocols.messages import Batch

_AT_ONCE = 1e-9


def link_late_shares(view: View, known: Knowledge) -> None:
    """The comparator reads the label, and an eavesdropper sees whose share had just come in."""
    if (protocol := sharing_of(view)) is None or protocol.block > 1:
        return
    lone = [each for each in view.payloads if isinstance(each.body, Batch)]
    lone = [each for each in lone if len(each.body.labels) == 1]
    users = view.public.node_users
    for aggregator, _, batch, time, _ in lone:
        data, node = view.data, view.public.nodes.index(aggregator)
        left = data.sent[(data.source == node) & (data.arrived == time)]
        if len(left) == 1:
            just_in = (data.target == node) & (abs(data.arrived - left[0]) < _AT_ONCE)
            channels_of = known.plan.assignment.channels_of
            senders = [user for user in users[data.source[just_in]].tolist() if user >= 0]
            channels = {channel for user in senders for channel in channels_of[user]}
            if len(channels) == 1:
                label = batch.labels[0] // view.public.encoding.seats
                known.channel_of[batch.round].setdefault(label, channels.pop())
