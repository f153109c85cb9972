"""What each codec does to the waveform and to the echoes, at the same SNR over whole scans."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from sigedge.benchmarks.codec import peers
from sigedge.benchmarks.codec.excerpts import usual_bound
from sigedge.board.codec.decoding import decompress
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.metrics.echoes import echo_errors, waveform_scores

PULSE_SHARE = 0.1  # of a scan, at its start, that counts as the transmit pulse
COLUMNS = (
    *(
        "bits a sample",
        "relative RMSE",
        "SNR, dB",
        "correlation",
        "RMSE",
        "MAPE, %",
        "SNR after the pulse, dB",
    ),
    *("echo height p95, dB", "arrival p95, samples", "echoes lost, %"),
)


def fidelity(
    codec: Model, gans: Mapping[str, Model], excerpts: Iterable[Array], level_db: float
) -> dict[str, Array]:
    """For each method, the `COLUMNS`: medians over the excerpts, but the share of lost echoes over all."""
    rows: dict[str, list[list[float]]] = {}
    lost: dict[str, list[bool]] = {}
    for scans in excerpts:
        after = round(PULSE_SHARE * scans.shape[1])
        for name, outcome in _outcomes(codec, gans, scans, level_db, after).items():
            echoes = echo_errors(scans, outcome.decoded, after)
            lost.setdefault(name, []).extend(np.isnan(echoes.arrival_samples))
            rows.setdefault(name, []).append(
                [
                    8 * outcome.size_bytes / scans.size,
                    *asdict(waveform_scores(scans, outcome.decoded)).values(),
                    snr_db(scans[:, after:].ravel(), outcome.decoded[:, after:].ravel()),
                    _p95(echoes.amplitude_db),
                    _p95(echoes.arrival_samples),
                ]
            )
    return {
        name: np.append(np.nanmedian(found, axis=0), 100 * np.mean(lost[name]))
        for name, found in rows.items()
    }


def _outcomes(
    codec: Model, gans: Mapping[str, Model], scans: Array, level_db: float, after: int
) -> dict[str, peers.Outcome]:
    def ours(model: Model, **options: Any) -> peers.Outcome:
        packed = model.compress(scans, **options)
        return peers.Outcome(len(packed), decompress(packed))

    outcomes = {name: peers.reaching_snr(name, scans, level_db) for name in peers.PEERS}
    outcomes["default"] = ours(codec, snr_db=level_db)
    outcomes["default, gated"] = ours(codec, snr_db=level_db, gate=(after, scans.shape[1]))
    outcomes["default, error bound"] = ours(codec, max_error=usual_bound(scans))
    for name, gan in gans.items():
        outcomes[name] = ours(gan, method="gan", snr_db=level_db)
        outcomes[f"{name}, preview"] = ours(gan, method="gan", preview=True)
    return outcomes


def _p95(errors: Array) -> float:
    known = np.abs(errors[~np.isnan(errors)])
    return float(np.percentile(known, 95)) if len(known) else np.nan
