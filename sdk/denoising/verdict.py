"""The verdict at the end of training: is the new model safe, and is it the one to use?"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from sigedge.board.loading import load, on_cpu
from sigedge.board.model import Model
from sigedge.board.tasks import builtin_paths
from sigedge.core.arrays import Array
from sigedge.core.baselines.denoisers import Filter, classical_filters
from sigedge.core.bundle import Bundle
from sigedge.core.gaps import with_gaps_of, without_gaps
from sigedge.core.metrics.accuracy import snr_db
from sigedge.export.trials.safety import safety_problems
from sigedge.sdk.denoising.second_sensor import SecondSensor

Examples = Sequence[tuple[Array, Array]]  # (clean, noisy)

_OURS, _NO_FILTER = "this model", "no filter"
_TIE_DB = 0.3  # a lead under this is within what other held-out data would change


def mean_snr_db(examples: Examples, denoise: Filter) -> float:
    return float(np.mean([snr_db(clean, denoise(noisy)) for clean, noisy in examples]))


def with_verdict(
    bundle: Bundle,
    examples: Examples,
    scored_on: str,
    built_in: str,
    *,
    says_little: bool = False,
    second_sensor: SecondSensor | None = None,
) -> Bundle:
    """`bundle` with its scores beside those of its rivals, and the advice.

    A `second_sensor` decides in place of `examples`. Without one, `says_little` keeps to the built-in.
    """
    model, built_in_name = on_cpu(bundle), f"the built-in {built_in} model"
    # In the order of preference on a tie.
    rivals: dict[str, Filter] = {}
    if built_in in builtin_paths():  # it is absent while it is being made
        rivals[built_in_name] = load(built_in, threads=1).denoise
    rivals[_NO_FILTER] = np.asarray
    filters = {
        name: partial(_across_gaps, apply) for name, apply in classical_filters(_shortest(examples)).items()
    }
    scores_db = _scores_db(rivals, filters, model, partial(mean_snr_db, examples))
    scores = {f"SNR, {name} (dB)": score for name, score in scores_db.items()}
    lines = [f"Scored on {scored_on}."]
    if second_sensor:
        raw_rms = second_sensor.error_rms(np.asarray)
        scores_db = _scores_db(
            rivals, filters, model, lambda one: 20 * np.log10(raw_rms / second_sensor.error_rms(one))
        )
        scores |= {f"nearer {second_sensor.name}, {name} (dB)": score for name, score in scores_db.items()}
        lines.append(
            f"The advice rests on {second_sensor.name}: held-out data are "
            f"{raw_rms:.3g} {second_sensor.unit} from it with no filter, "
            f"and {raw_rms * 10 ** (-scores_db[_OURS] / 20):.3g} with this model."
        )
    elif says_little:
        scores_db = dict([next(iter(scores_db.items()))])

    if problems := safety_problems(model):
        lines += [*problems, "It cannot be exported. Train for longer, or on more data."]
        scores_db.pop(_OURS, None)
    else:
        lines.append(
            "It makes no feature from noise alone, keeps the area of an unfamiliar event, "
            "and passes the harm checks."
        )
    best = next(name for name, score in scores_db.items() if score >= max(scores_db.values()) - _TIE_DB)
    return bundle.updated(
        scores=scores, training={**bundle.manifest.training, "verdict": [*lines, f"Use {best}."]}
    )


def _scores_db(
    rivals: dict[str, Filter],
    filters: Mapping[str, Filter],
    model: Model,
    score_db: Callable[[Filter], float],
) -> dict[str, float]:
    """Of the classical `filters`, only the one that does best on all the data, as a user could pick it."""
    classical = max(((name, score_db(one)) for name, one in filters.items()), key=lambda named: named[1])
    return {**{name: score_db(one) for name, one in rivals.items()}, _OURS: score_db(model.denoise)} | dict(
        [classical]
    )


def _shortest(examples: Examples) -> int:
    return min(clean.size for clean, _ in examples)


def _across_gaps(apply: Filter, noisy: Array) -> Array:
    return with_gaps_of(apply(without_gaps(np.atleast_2d(noisy))).reshape(noisy.shape), noisy)
