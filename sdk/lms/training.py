"""Picks the order and the L2 weight by validation, refits, and bundles the filter."""

from dataclasses import replace
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sigedge.board.denoise.denoiser import GRAPH
from sigedge.board.denoise.spectrum_bands import MAX_POINTS, MIN_POINTS
from sigedge.board.denoise.taps import line_extension
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle, Contract, Graph, GraphInput, Manifest
from sigedge.core.errors import SigedgeError
from sigedge.core.gaps import with_gaps_of
from sigedge.core.progress import silent
from sigedge.core.simulate.spectra import simulate_scans
from sigedge.export.graph import GraphSource, make_bundle
from sigedge.sdk.denoising.verdict import with_verdict
from sigedge.sdk.lms.examples import MAX_HALF_WIDTH, held_out_rows, pairs_of, simulated_pairs, split
from sigedge.sdk.lms.trainer import LmsTrainer
from sigedge.sdk.training.datasets import Roles, shared_contract
from sigedge.sdk.training.loop import Plan, fit

HALF_WIDTHS = range(3, MAX_HALF_WIDTH + 1, 2)
L2_WEIGHTS = (0.001, 0.005, 0.01, 0.1, 1, 2, 3, 6, 9, 15, 20)
PAPER_STEPS = 300
_COST_DB_PER_TAP = 0.002  # of filters that score alike, the shortest is the fastest
_MOST_SCORED_SPECTRA = 32


def train_lms(roles: Roles, plan: Plan, *, simulate: bool = False) -> Bundle:
    """A filter for the spectrometer behind `roles`, or with `simulate` one for UV-Vis bands on any axis."""
    if simulate == bool(roles.all()):
        raise SigedgeError(
            "Say what to learn from, one of: --repeats FILES, --clean FILES, "
            "--noisy FILES with their --clean twins, or --simulate."
        )
    if any(one.kind == "time" for one in roles.all()):
        raise SigedgeError(
            "Sigmoid-LMS is for spectra, and these are time series. Use `train unet`, or set --kind."
        )
    contract, rng = Contract() if simulate else shared_contract(roles.all()), np.random.default_rng(plan.seed)
    noisy, reference = simulated_pairs(rng) if simulate else pairs_of(roles, rng)
    taps, account = _fit_taps(noisy, reference, plan)
    manifest = Manifest(
        name="lms",
        task="denoise",
        runner="fir",
        method="lms",
        preset="paper",
        contract=contract,
        settings={"taps": taps.tolist()},
        training={**account, "simulator": "spectrum" if simulate else None, "recordings": len(roles.all())},
    )
    shapes = GraphInput(name="spectra", smallest=(1, MIN_POINTS), usual=(1, 2048), largest=(64, MAX_POINTS))
    graph = Graph(inputs=(shapes,), outputs=("filtered",), full_precision_scopes=("",))
    example = simulate_scans(points=256, scans=2)[0].values.astype(np.float32)
    bundle = make_bundle(manifest, {GRAPH: GraphSource(_FilterGraph(taps), graph, {"spectra": example})})
    rows = rng.permutation(held_out_rows(len(noisy)))[:_MOST_SCORED_SPECTRA]
    examples = [(with_gaps_of(reference[row], noisy[row]), noisy[row]) for row in rows]
    scored_on = (
        "spectra kept out of training" if len(rows) < len(noisy) else "all spectra, as there are so few"
    )
    return with_verdict(bundle, examples, scored_on, "spectrum")


def _fit_taps(noisy: Array, reference: Array, plan: Plan) -> tuple[Array, dict[str, float]]:
    """The filter for noisy [spectra, points], and an account of its training."""
    training, validation, both = split(noisy, reference, [0], [1], [0, 1])
    plan = replace(plan, steps=plan.steps or PAPER_STEPS, checkpoint=None)  # it is over in seconds
    candidates = list(product(HALF_WIDTHS, L2_WEIGHTS))
    search, _ = fit(lambda: LmsTrainer(candidates, training, validation), plan)
    scores_db = search.scores_db(validation) - _COST_DB_PER_TAP * 2 * torch.tensor(candidates)[:, 0]
    half_width, l2_weight = best = candidates[scores_db.argmax()]
    refit, account = fit(lambda: LmsTrainer([best], both, both), replace(plan, progress=silent))
    taps = refit.module()[0, MAX_HALF_WIDTH - half_width : MAX_HALF_WIDTH + half_width + 1].detach().numpy()
    return taps, {**account, "half_width": half_width, "l2_weight": l2_weight}


class _FilterGraph(nn.Module):
    """The board's filter, for runtimes that take ONNX."""

    def __init__(self, taps: Array) -> None:
        super().__init__()
        extension = torch.tensor(line_extension(taps.size // 2).T.copy(), dtype=torch.float32)
        self.taps = nn.Parameter(torch.tensor(taps, dtype=torch.float32)[None, None])
        self.before, self.after = nn.Parameter(extension), nn.Parameter(extension.flip(0, 1))

    def forward(self, spectra: Tensor) -> Tensor:
        fitted = len(self.before)
        extended = torch.cat(
            [spectra[:, :fitted] @ self.before, spectra, spectra[:, -fitted:] @ self.after], 1
        )
        return functional.conv1d(extended[:, None], self.taps)[:, 0]
