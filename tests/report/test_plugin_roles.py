"""Figures give a plugin's roles a place and a look of their own."""

import specsim
from specsim import report
from specsim.report.colours import role_styles
from tests.protocols.signed import Signed
from tests.report.studies import CHANNELS, names, tagged


def test_each_role_has_its_own_look():
    styles = role_styles(["verifier", "relay", "user", "notary", "client", "aggregator"])
    assert list(styles) == ["client", "user", "aggregator", "notary", "verifier", "relay"]
    assert len({colour for colour, _ in styles.values()}) == 6


def test_stored_results_show_the_role_without_the_plugin(tmp_path):
    experiment = {
        "runs": 1,
        "budget": 20,
        "channels": CHANNELS,
        "topology": {"type": "star", "link": {"delay": "1ms", "rate": 1e5}},
        "outages": [{"site": "hub", "until": "1ms"}],
        "energy": {"transmit": "1W"},
        "protocols": [Signed],
    }
    specsim.run(experiment, jobs=1, out=tmp_path, report=False)
    results = specsim.read(tmp_path)
    rows = names(report.cost_by_role(results).axes[0].yaxis)
    assert [row for row in rows if row][1:] == ["client", "user (4)", "verifier", "relay"]
    (lanes,) = report.sequence_chart(results).axes
    assert names(lanes.yaxis)[-3:-1] == ["user-4", "verifier"]
    assert lanes.get_yticks()[-1] - lanes.get_yticks()[-2] > 1  # the hub is in another group
    (drawn,) = report.topology_map(results).axes
    assert tagged(drawn, "verifier").get_color() == role_styles(["verifier"])["verifier"][0]
