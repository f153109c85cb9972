"""The claims of SCBDC's paper, on our own characters, occlusions and filters: its own are not public."""

import math
from functools import partial
from typing import NamedTuple

from sigedge.benchmarks.mixtures import RESTARTS, GlyphMixtures, with_restarts
from sigedge.benchmarks.papers.finding import Finding, Outcome
from sigedge.board.loading import load, on_cpu
from sigedge.board.separate.search import SEARCH_STEPS, TRIAL_STEPS
from sigedge.core.arrays import Array
from sigedge.core.metrics.separation import even_split, psnr_db
from sigedge.sdk.scbdc.dcgan import PAPER_STEPS, PAPER_WIDTH
from sigedge.sdk.scbdc.recipes import simulated_kinds
from sigedge.sdk.scbdc.training import train_separator
from sigedge.sdk.training.loop import Plan

_METHOD = "SCBDC"
_PUBLISHED_PSNR_DB = 10.4
_SMALL_WIDTH = 64
_PAPER_MINUTES = 330  # what the paper's prior takes on one core
_SEARCH_STEPS_PER_TRAINING_STEP = 45  # of a mixture of four and one of two, in equal time
_MOST_MIXTURES = 24
_WORTHWHILE_STEPS = 2000  # for each mixture; with fewer to spend, there are fewer mixtures


class _Effort(NamedTuple):
    mixtures: int
    restarts: int
    steps: int  # of the best start

    @classmethod
    def matching(cls, training_steps: int) -> "_Effort":
        """The search that takes about as long as the training did, up to the paper's."""
        total = _SEARCH_STEPS_PER_TRAINING_STEP * training_steps
        mixtures = min(max(1, total // _WORTHWHILE_STEPS), _MOST_MIXTURES)
        each = total // mixtures
        if training_steps >= PAPER_STEPS:
            return cls(mixtures, RESTARTS[-1], SEARCH_STEPS)
        restarts = max(1, each // 2 // TRIAL_STEPS)
        return cls(mixtures, restarts, min(max(0, each - restarts * TRIAL_STEPS), SEARCH_STEPS))


def findings(plan: Plan) -> list[Finding]:
    """The prior has the paper's width only if `plan` has room for the paper's schedule."""
    has_room = (plan.steps or math.inf) >= PAPER_STEPS and (plan.minutes or math.inf) >= _PAPER_MINUTES
    width = PAPER_WIDTH if has_room and (plan.steps or plan.minutes) else _SMALL_WIDTH
    bundle = train_separator(simulated_kinds("hanzi"), plan, preset="paper", width=width)
    trained_steps = bundle.manifest.training["steps"]
    effort = _Effort.matching(trained_steps)
    four, two = GlyphMixtures(effort.mixtures, 4), GlyphMixtures(effort.mixtures, 2)
    with on_cpu(bundle, plan.threads or 1) as prior, load("hanzi", plan.threads) as edge:
        searcher = with_restarts(prior, effort.restarts)
        paper_db, edge_db = (
            {one: psnr_db(one.sources, separate(one.mixed, one.count).sources) for one in (four, two)}
            for separate in (partial(searcher.separate, refine_steps=effort.steps), edge.separate)
        )

    scored = f"mixtures: {effort.mixtures}"
    paper_size = (
        f"width {width} of {PAPER_WIDTH}; starts: {effort.restarts}, "
        f"the best taking {effort.steps:,} more steps; {scored}"
    )
    in_full = width == PAPER_WIDTH and trained_steps >= PAPER_STEPS

    def finding(
        measure: str, claimed: float | None, case: GlyphMixtures, peer: Array | None = None
    ) -> Finding:
        peer_db = 0 if peer is None else psnr_db(case.sources, peer)
        return Finding(
            method=_METHOD,
            measure=measure,
            claimed=claimed,
            paper=_noting(Outcome.of(paper_db[case] - peer_db, bundle.manifest, in_full), paper_size),
            edge=_noting(Outcome.of(edge_db[case] - peer_db, edge.manifest), f"from `digits`; {scored}"),
        )

    even = "Lead over an even split of the mixture (our floor, not the paper's claim)"
    return [
        finding("PSNR of four sources, dB", _PUBLISHED_PSNR_DB, four),
        finding("Lead over NMF for two sources, dB", None, two, two.by_nmf()),
        finding(f"{even} for four sources, dB", None, four, even_split(four.mixed, 4)),
        finding(f"{even} for two sources, dB", None, two, even_split(two.mixed, 2)),
    ]


def _noting(outcome: Outcome, note: str) -> Outcome:
    return outcome.model_copy(update={"training": f"{outcome.training}, {note}"})
