"""The verdict at the end of training: is the new model safe, and is it the one to use?"""

from collections.abc import Sequence

import numpy as np

from sigedge.board.loading import load, on_cpu
from sigedge.board.model import Model
from sigedge.board.registry import builtin_paths
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import classical_filters
from sigedge.core.bundle import Bundle
from sigedge.core.gaps import fill_gaps
from sigedge.core.metrics.accuracy import snr_db
from sigedge.export.trials.safety import safety_problems

Examples = Sequence[tuple[Array, Array]]  # (clean, noisy)

_OURS = "this model"


def mean_snr_db(model: Model, examples: Examples, **options: int) -> float:
    return float(np.mean([snr_db(clean, model.denoise(noisy, **options)) for clean, noisy in examples]))


def with_verdict(bundle: Bundle, examples: Examples, scored_on: str, built_in: str) -> Bundle:
    """`bundle` with its scores beside those of the built-in and the best classical filter, and the advice."""
    model = on_cpu(bundle)
    rivals = dict([_best_filter(examples)])
    if built_in in builtin_paths():  # it is absent while it is being made
        rivals[f"the built-in {built_in} model"] = mean_snr_db(load(built_in, threads=1), examples)
    scores_db = {"no filter": float(np.mean([snr_db(*example) for example in examples]))}
    scores_db |= {**rivals, _OURS: mean_snr_db(model, examples)}
    problems = safety_problems(model)
    best = max([*rivals, *([] if problems else [_OURS])], key=scores_db.__getitem__)
    checks = (
        [*problems, "It cannot be exported. Train for longer, or on more data."]
        if problems
        else ["It makes no feature from noise alone, and keeps the area of an unfamiliar event."]
    )
    return bundle.updated(
        scores={f"SNR, {name} (dB)": score for name, score in scores_db.items()},
        training={
            **bundle.manifest.training,
            "verdict": [f"Scored on {scored_on}.", *checks, f"Use {best}."],
        },
    )


def _best_filter(examples: Examples) -> tuple[str, float]:
    """The one setting that does best on all the examples, as a user could pick it."""
    filled = [(clean, fill_gaps(noisy, ~np.isnan(noisy))) for clean, noisy in examples]
    scores_db = {
        name: float(np.mean([snr_db(clean, apply(noisy)) for clean, noisy in filled]))
        for name, apply in classical_filters(min(clean.size for clean, _ in examples)).items()
    }
    return max(scores_db.items(), key=lambda named: named[1])
