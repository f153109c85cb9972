"""The time of a separator by the size of its input, whole and streamed, on one thread and on two."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sigedge.board.loading import load
from sigedge.board.separate.runner import Separator
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.timing import time_calls
from sigedge.core.simulate.sources import blur_and_mix, simulate_sources

_MIXTURE_COUNTS = (1, 30, 300)  # images, or windows of one signal


class Timing(NamedTuple):
    call: str
    samples: int
    one_thread_ms: float  # the median
    two_threads_ms: float


def time_separator(name: str, seconds: float) -> Iterator[Timing]:
    with load(name, 1) as one, load(name, 2) as two:
        if not isinstance(one, Separator):
            raise SigedgeError(f"The model {name} is made to {one.manifest.task}. Name a separator.")
        rng, shape = np.random.default_rng(0), one.settings.shape
        drawn = blur_and_mix(rng, simulate_sources(rng, _MIXTURE_COUNTS[-1], 2, shape))

        def timing(call: str, values: Array, *calls: Callable[[Array], object]) -> Timing:
            timed = time_calls(
                {str(n): partial(work, values) for n, work in enumerate(calls)}, seconds=seconds
            )
            return Timing(call, values.size, *(latency.p50_ms for latency in timed.values()))

        for count in _MIXTURE_COUNTS:
            whole = drawn[:count] if one.settings.is_image else drawn[:count].ravel()
            yield timing("separate", whole, one.separate, two.separate)
        hop_samples = math.prod(shape) if one.settings.is_image else shape[0] // 2
        for channels in (1, 8):
            chunk = drawn.reshape(len(drawn), -1)[:channels, :hop_samples]
            streams = one.stream(channels), two.stream(channels)
            yield timing(f"push, channels: {channels}", chunk, *(stream.push for stream in streams))
