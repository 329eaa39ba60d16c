from itertools import islice

import numpy as np

from specsim.core.streams import RoundTable, Streams, one_by_one


def first_draws(streams, *purpose):
    return tuple(streams.generator(*purpose).integers(2**62, size=2))


def test_a_stream_depends_on_its_name_alone():
    streams = Streams(1, 2)
    before = first_draws(streams, "links")
    streams.generator("shares").random(100)
    assert first_draws(Streams(1, 2), "links") == first_draws(streams, "links") == before


def test_every_part_of_the_name_gives_another_stream():
    names = [
        (Streams(1, 23), "a"),
        (Streams(12, 3), "a"),
        (Streams(23, 1), "a"),
        (Streams(1, 23, 1), "a"),
        (Streams(1, 23), "a1"),
        (Streams(1, 23), "a", 1),
    ]
    assert len({first_draws(*name) for name in names}) == len(names)


def test_lasting_streams_are_the_same_in_every_selection():
    assert first_draws(Streams(1, 2, 7).lasting, "map") == first_draws(Streams(1, 2), "map")


def test_each_round_draws_from_its_named_generator_though_several_are_made_together():
    streams = Streams(5, 6, 7, 8)
    table = RoundTable(streams, "readings", 150, 2, lambda own, _: own.random((1, 2)), ahead=False)
    for index in (*range(150), 3, 5, 3):
        assert table[index].tolist() == streams.generator("readings", index).random(2).tolist()


def test_rounds_can_be_read_in_any_order():
    width, rounds = 20_000, 8

    def draw(generator, block):
        rows = generator.integers(2**40, size=(len(block), width))
        rows[:, 0] = block
        return rows

    def read(order):
        table = RoundTable(Streams(0, 0), "readings", rounds, width, draw)
        return {index: tuple(table[index][:2]) for index in order}

    forwards = read(range(rounds))
    assert forwards == read([7, 0, 3, 6, 1, 5, 2, 4])
    assert [row[0] for row in forwards.values()] == list(range(rounds))
    assert len({row[1] for row in forwards.values()}) == rounds


def test_single_values_are_those_of_one_long_draw():
    singles = list(islice(one_by_one(np.random.default_rng(3).random), 10_000))
    assert singles == np.random.default_rng(3).random(10_000).tolist()
