"""Deployed nodes, each a process of its own."""

import socket
import subprocess
from contextlib import suppress

import numpy as np
import pytest

from specsim.bandits.algorithms.rules import keep_top
from specsim.protocols.messages import Notice, Share, Sum
from specsim.testbed.wire import LENGTH, MAX_FRAME, Frame, Signal, encode
from tests.testbed.site import THRESHOLD, Site, rtl_power_lines, until, with_enough_patience

BLIND = {"type": "blind", "aggregators": 3, "threshold": 2}


def test_threshold_outlives_its_spare_aggregators_and_takes_a_restarted_one_back(tmp_path):
    with Site(tmp_path, THRESHOLD, users=1) as site:
        site.start("client", "--selections", "2")  # first, since any order will do
        site.start_all()
        assert site.result() == (0, ["ch2", "ch2"])
        site.kill("aggregator-1")
        assert site.select() == (0, ["ch2"])

        site.kill("aggregator-2")
        why = "it needs 2 aggregators and had 1 of 3; down: aggregator-1, aggregator-2\n"
        with_enough_patience(lambda it: why in site.fails(it))
        assert "failed in round 1: no progress for" in site.log("client")

        site.start("aggregator-1")
        assert site.select() == (0, ["ch2"])
        assert not any("refused" in site.log(name) for name in site.names)


def test_a_node_joins_no_selection_twice_even_after_a_restart(tmp_path):
    def joins(selection):
        poll = Frame(Signal.POLL, selection).to_bytes()
        answer = site.write("aggregator-1", poll, site.folder / "client").recv(100)
        return Frame.from_bytes(answer[LENGTH.size :]).signal != Signal.OUT

    with Site(tmp_path, BLIND, users=1) as site:
        site.start_all(without=["user-1", "aggregator-2", "aggregator-3"])
        assert joins(5)
        site.kill("aggregator-1")
        site.start_all(without=["user-1", "aggregator-2", "aggregator-3"])
        assert [joins(selection) for selection in (5, 4, 6, 5)] == [False, False, True, False]

        site.start_all(without=["aggregator-1"])  # the client's folder knows of no selection
        assert site.select() == (0, ["ch2"])
        assert joins(2**63)
        why = "restarted meanwhile, or has served a later selection: aggregator-1"
        with_enough_patience(lambda it: why in site.fails(it))


def test_what_a_node_must_refuse_is_refused_and_the_selection_finishes(tmp_path):
    both = THRESHOLD | {"aggregators": 2}  # so the selection needs the one that is sent all this
    with Site(tmp_path, both) as site, Site(tmp_path / "other", both) as other:
        site.start_all(without=["user-3"])
        site.start("client")
        until(lambda: "heard user-1" in site.log("aggregator-1"))
        own, serials = site.folder / "user-1", iter(range(1000, 2000))

        def message(content, epoch=1):
            return Frame(
                Signal.MESSAGE, site.latest("client"), epoch, next(serials), content
            ).to_bytes()

        def refuses(data, cause, folder=own):
            with suppress(OSError):
                site.write("aggregator-1", data, folder)
            until(lambda: cause in site.log("aggregator-1"))

        share = encode(Share(0, 0, 3, 5))
        refuses(message(share), "refused a connection", other.folder / "user-3")
        with socket.create_connection(("127.0.0.1", site.ports["aggregator-1"])) as plain:
            plain.sendall(b"no handshake at all\n")
            until(lambda: site.log("aggregator-1").count("refused a connection") == 2)
        refuses(LENGTH.pack(MAX_FRAME + 1), "over the limit of 16 MiB")
        refuses(LENGTH.pack(3) + b"abc", "it is no frame")
        refuses(message(b"\xff garbage"), "it is no message")
        refuses(message(encode(Notice(0, [0], 1, keep_top(1), 1))), "may not send a Notice")
        refuses(message(share), "aggregator-2: its role may not", site.folder / "aggregator-2")
        refuses(Frame(Signal.POLL, 2**64 - 1).to_bytes(), "only the client starts")
        refuses(message(encode(Share(0, 0, 1, 5))), "miscounts", site.folder / "user-3")
        site.write("aggregator-1", message(share, epoch=9), own)  # which would end the round
        # The share that the round lacks, from a user that has sent its own.
        refuses(message(share), "user-1: it sends more shares than it has channels")
        site.start("user-3")
        assert site.result() == (0, ["ch2"])


def test_a_sum_in_another_users_name_is_refused(tmp_path):
    with Site(tmp_path, "plain") as site:
        site.start_all(without=["user-3"])
        site.start("client")
        until(lambda: site.latest("user-1"))
        frame = Frame(Signal.MESSAGE, site.latest("client"), 1, 99, encode(Sum(0, 2, 10**6)))
        site.write("client", frame.to_bytes(), site.folder / "user-1")
        until(lambda: "user-1: it reports in the name of another user" in site.log("client"))
        site.start("user-3")
        assert site.result() == (0, ["ch2"])


def test_a_user_whose_readings_end_says_so_and_the_client_names_it(tmp_path):
    with Site(tmp_path, "plain", users=1) as site:
        site.table.write_text("ch1,ch2,ch3\n0,1,0\n1,1,0\n")
        site.start_all()
        site.start("client")
        assert site.result("user-1") == (2, [])
        assert "they have ended, and a round needs more" in site.log("user-1")
        site.kill("client")
        assert "down: user-1" in site.fails(0.05)


@pytest.mark.parametrize(
    "lines", [[], ["No supported devices found.\n"], [*rtl_power_lines([[-90]] * 3)]]
)
def test_a_pipe_without_a_usable_sweep_is_refused_before_any_selection(tmp_path, lines):
    (file := tmp_path / "scan.csv").write_text("".join(rtl_power_lines([[-90, -40], [-40, -90]])))
    channels = {"type": "recording", "file": file, "width": "1MHz", "threshold": -60}
    with Site(tmp_path, "plain", channels=channels) as site:
        file.write_text("".join(lines))
        site.start("user-2", "--readings", "-", stdin=site.enter_context(file.open()).fileno())
        assert site.result("user-2") == (2, [])
        assert "no sweep of this user's channels" in site.log("user-2")


def successive_rejects(idle, readings):
    """All the channels that the plain algorithm can choose on these sweeps, however ties fall."""
    endings, taken = {frozenset(range(idle.shape[1]))}, 0
    for count in readings:
        taken += count
        sums = idle[:taken].sum(0)
        endings = {
            active - {channel}
            for active in endings
            for channel in active
            if sums[channel] == min(sums[list(active)])
        }
    return {channel for (channel,) in endings}


def select_through_pipes(site, file):
    site.start_all(without=site.scenario.plan.users)
    for user in site.scenario.plan.users:
        cat = site.enter_context(subprocess.Popen(["cat", file], stdout=subprocess.PIPE))
        site.callback(cat.kill)
        site.start(user, "--readings", "-", stdin=cat.stdout.fileno())
    return site.select()


def test_piped_users_choose_by_the_sweeps_that_they_are_fed(tmp_path):
    idle = np.random.default_rng(1).random((200, 3)) < [0.9, 0.3, 0.1]
    idle[:40] = idle[:40, ::-1]  # so the best channel of the whole file is the wrong answer
    file = tmp_path / "scan.csv"
    file.write_text("".join(rtl_power_lines(np.where(idle, -90, -40))))
    channels = {"type": "recording", "file": file, "width": "1MHz"}
    with Site(tmp_path, BLIND, channels=channels, budget=60, users=2) as site:
        [best] = successive_rejects(idle, site.scenario.readings_per_round)
        assert best == 2
        assert select_through_pipes(site, file) == (0, ["102.5MHz"])


def test_piped_users_choose_as_the_plain_algorithm_does_on_a_real_recording(tmp_path, shared):
    file = shared("recordings/rtl_power_fm_120sweeps.csv")
    channels = {
        "type": "recording",
        "file": file,
        "band": "80.4MHz:81.4MHz",
        "width": "200kHz",
        "threshold": -12.4,
    }
    with Site(tmp_path, "additive", channels=channels, budget=200, users=2) as site:
        grid = site.scenario.channels.occupancy()
        [best] = successive_rejects(grid.states[:, 0], site.scenario.readings_per_round)
        assert 0 < grid.idle[best] < 1
        assert select_through_pipes(site, file) == (0, [grid.names[best]])
