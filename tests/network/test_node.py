import pytest

from tests.network.delivery.test_host import Pipe
from tests.network.rig import GENERAL, Note, Rig, mesh

DOWN = [{"node": "a", "from": 1, "until": 4}]


def test_a_timer_pauses_while_its_node_is_down():
    rig, expired = Rig(mesh(), outages=DOWN), []
    rig.nodes["a"].after(2, lambda: expired.append(rig.env.now))
    rig.run()
    assert expired == pytest.approx([5])


def test_sensing_is_no_progress_while_its_node_is_down():
    rig = Rig(mesh(), outages=DOWN)
    rig.nodes["a"].occupy(100, lambda: None)
    assert rig.run(2).network.busy_until() == pytest.approx(1)
    assert rig.run(5).network.busy_until() == pytest.approx(103)


def test_a_message_waits_for_the_computation_before_it():
    rig = Rig(mesh(delay=0.5), outages=DOWN)
    rig.nodes["a"].compute(1.5)
    rig.nodes["a"].compute(0.5)
    rig.nodes["a"].send("b", Note())
    assert rig.run().times == pytest.approx([5.5])


def test_the_wait_for_quiet_starts_again_at_each_arrival():
    rig, expired = Rig(mesh()), []
    rig.nodes["b"].when_quiet(2, lambda: expired.append(rig.env.now))
    for at in (1, 2.5, 9):
        rig.send("a", "b", at)
    rig.run()
    assert expired == pytest.approx([4.5])


def test_a_later_epoch_cancels_timers_and_an_earlier_one_is_ignored():
    rig, expired = Rig(mesh(delay=1), "abc"), []
    rig.nodes["b"].after(5, lambda: expired.append("timer"))
    rig.nodes["a"].begin_epoch(3)
    rig.send("a", "b", 0, "new")
    rig.send("c", "b", 1, "old")
    assert [arrival.tag for arrival in rig.run().arrivals] == ["new"]
    assert (rig.nodes["b"].epoch, expired, rig.total("retransmissions")) == (3, [], 0)


def test_a_faulty_node_sends_what_it_has_tampered_with():
    rig = Rig(mesh())
    rig.nodes["a"].tamper = lambda _, note: Note(-note.tag)
    rig.send("a", "b", tag=4)
    assert rig.run().arrivals[0].tag == -4


def test_the_public_attributes_of_a_node_lead_to_no_other_node():
    rig = Rig(mesh(delay=1))
    rig.send("a", "b")
    node = rig.run(0.5).nodes["a"]
    public = {name: value for name, value in vars(node).items() if not name.startswith("_")}
    not_plain = {name for name, value in public.items() if not isinstance(value, str | int | float)}
    assert not_plain == {"on_message", "on_epoch", "tamper"}


@pytest.mark.parametrize("path", ["direct", "routed", "host"])
@pytest.mark.parametrize("tampered", [False, True])
def test_each_body_is_charged_its_own_size(path, tampered):
    if path == "host":
        pipe = Pipe(delay=0, rate=8000)
        rig = Rig(pipe, "abc", env=pipe.env)
    else:
        rig = Rig(mesh(rate=8000, **(GENERAL if path == "routed" else {})), "abc")
    sender = rig.nodes["a"]
    if tampered:
        sender.tamper = lambda _, note: Note(size=note.tag)
        sender.send_alike("bc", [Note(10), Note(10_000)])
    else:
        sender.send("b", Note(size=10))
        sender.send("c", Note(size=10_000))
    assert rig.run().times == pytest.approx([0.058, 10.106])
    assert {(sent.target, sent.size) for sent in rig.attempts} == {("b", 58), ("c", 10_048)}
    assert sender.bytes == sum(sent.size for sent in rig.attempts)
