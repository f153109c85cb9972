"""What every stage must do. A class of tests inherits this, and says which stage and input it is for."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import sigedge
from sigedge.board.pipeline.blocks import Block, Flag

START_S = 1e9


class StageContract:
    """A subclass has a fixture `case`, which gives (entries, signal, frames)."""

    @pytest.fixture
    def chain_of(self, case):
        with sigedge.Pipeline(case[0], threads=1) as pipeline:
            yield lambda: pipeline.open(case[1])

    def test_pieces_equal_the_whole(self, case, chain_of, rng):
        _, signal, frames = case
        whole = results(chain_of(), blocks_of(signal, frames, []))
        pieces = results(chain_of(), blocks_of(signal, frames, rng.integers(1, len(frames), 25)))
        assert len(joined(whole))
        np.testing.assert_allclose(
            joined(pieces), joined(whole), rtol=1e-12, atol=1e-4 * np.std(joined(whole))
        )

    def test_a_flushed_stage_starts_anew(self, case, chain_of):
        _, signal, frames = case
        chain = chain_of()
        first, second = (joined(results(chain, blocks_of(signal, frames, []))) for _ in range(2))
        np.testing.assert_array_equal(first, second)

    def test_the_description_is_true(self, case, chain_of, rng):
        _, given, frames = case
        chain = chain_of()
        signal, step = chain.signal, chain.step_frames
        found = results(chain, blocks_of(given, frames, rng.integers(1, len(frames), 25)))
        assert all(
            block.signal is signal and block.array.shape == (block.frames, signal.width) for block in found
        )
        assert [block.first for block in found] == [0, *(block.stop for block in found[:-1])]
        assert signal.with_width(signal.width) == signal
        assert len(signal.axis) in (0, signal.width)
        if signal.kind == "table":
            times_s = joined(found)[:, 0]
            assert (times_s >= START_S).all()
            assert (times_s < START_S + len(frames) / given.rate_hz).all()
            return
        assert found[-1].stop == -(-len(frames) // step)
        assert signal.rate_hz == pytest.approx(given.rate_hz / step)
        for block in found:  # a result's time lies among the frames that it stands for
            assert -1e-3 < (block.time_s - START_S) * given.rate_hz - block.first * step < step - 0.999

    def test_the_delay_is_true(self, case, chain_of):
        _, signal, frames = case
        chain, size = chain_of(), max(1, len(frames) // 700)
        lags, emitted = [], 0
        for block in blocks_of(signal, frames, range(size, len(frames), size)):
            emitted += sum(result.frames for result in chain.push(block)) * chain.step_frames
            lags.append(chain.held_frames if chain.signal.kind == "table" else block.stop - emitted)
        # A lone stage also reaches the delay that it states.
        least = chain.delay_frames() - size - 1 if len(chain.stages) == 1 else 0
        assert least <= max(lags) <= chain.delay_frames()

    @pytest.mark.parametrize("flags", [Flag.GAP, Flag.NONE], ids=["lost", "dropped"])
    def test_gaps_stay(self, case, chain_of, flags):
        _, signal, frames = case
        chain = chain_of()
        start, stop = len(frames) // 3 + 1, len(frames) // 3 + 2 + 3 * chain.step_frames
        before, _, after = blocks_of(signal, frames, [start, stop])
        found = results(chain, [before, replace(after, flags=flags)])
        assert all(one.stop <= other.first for one, other in pairwise(found))
        assert not flags or any(block.flags & Flag.GAP for block in found)
        if chain.signal.kind == "table":
            places = (joined(found)[:, 0] - START_S) * signal.rate_hz
            assert not ((start - 0.5 < places) & (places < stop - 0.5)).any()
            return
        known = np.zeros(-(-len(frames) // chain.step_frames), bool)
        for block in found:
            known[block.first : block.stop] = ~np.isnan(block.array).all(axis=1)
        assert not known[-(-start // chain.step_frames) : stop // chain.step_frames].any()
        assert known[0]
        assert known[-1]


def blocks_of(signal, frames, cuts):
    edges = sorted({0, *map(int, cuts), len(frames)})
    return [
        Block(signal, first, stop - first, START_S + first / signal.rate_hz, frames[first:stop])
        for first, stop in pairwise(edges)
    ]


def results(chain, blocks):
    return [result for block in blocks for result in chain.push(block)] + chain.flush()


def joined(blocks):
    return np.concatenate([block.array for block in blocks])
