"""The claims of the GAN codec's paper. Its method is the latents alone, which sigedge calls a preview."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import gmean

from sigedge.benchmarks.compression import classical_bytes, packet_bytes
from sigedge.benchmarks.papers.finding import Finding, Outcome
from sigedge.board.codec.decoding import decompress
from sigedge.board.codec.prediction.lossless import code_step, typical_value
from sigedge.board.loading import find_bundle, on_cpu
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.echoes import WaveformScores, waveform_scores
from sigedge.core.recording import Recording
from sigedge.core.simulate.ultrasound import ultrasound_scans
from sigedge.sdk.codec.dataset import usable_scans
from sigedge.sdk.codec.training import train_codec
from sigedge.sdk.training.loop import Plan

_METHOD = "GAN codec"
_TEST_SAMPLES = 1 << 17  # of each recording
_MIN_SCANS = 4


class Preview(NamedTuple):
    size_bytes: int  # without the decoder
    scores: WaveformScores


def findings(plan: Plan, recordings: Sequence[Recording] = ()) -> list[Finding]:
    """The end of each recording is scored, and the rest trained on. Sizes leave out the GAN's decoder."""
    parts = [_split(_as_codes(one.values)) for one in recordings] or _simulated()
    seen, tests = [one for one, _ in parts], [one for _, one in parts]
    paper = train_codec(seen, plan, preset="paper")
    same_steps = replace(plan, minutes=None, steps=paper.manifest.training["steps"], checkpoint=None)
    plain = train_codec(seen, same_steps, preset="paper", adversarial=False)
    bundles = {"paper": paper, "edge": find_bundle("ultrasound")}
    previews = {preset: _previews(bundle, tests) for preset, bundle in bundles.items()}

    def saving(measure: str, their_bytes: dict[str, list[int]]) -> Finding:
        outcomes = {}
        for preset, bundle in bundles.items():
            share = gmean([one.size_bytes for one in previews[preset]]) / gmean(their_bytes[preset])
            outcomes[preset] = Outcome.of(100 * (1 - share), bundle.manifest)
        return Finding(method=_METHOD, measure=measure, claimed=None, **outcomes)

    lossless = [min(classical_bytes(scans).values()) for scans in tests]
    at_equal_snr = {
        preset: [
            min(classical_bytes(_rounded_to(scans, one.scores.snr_db)).values())
            for scans, one in zip(tests, found, strict=True)
        ]
        for preset, found in previews.items()
    }
    reached = "; ".join(f"{preset}: {_fidelity(found)}" for preset, found in previews.items())
    gain_db = _mean_snr_db(previews["paper"]) - _mean_snr_db(_previews(plain, tests))
    return [
        saving(
            "Bytes saved over the best of Huffman, LZW and run-length coding, %. "
            f"They are lossless, and the GAN is not ({reached})",
            dict.fromkeys(bundles, lossless),
        ),
        saving("The same, %, when those coders get samples rounded to the GAN's SNR", at_equal_snr),
        Finding(
            method=_METHOD,
            measure="SNR gained by the discriminator, at equal bytes and steps, dB",
            claimed=None,
            paper=Outcome.of(gain_db, paper.manifest),
        ),
    ]


def _simulated() -> list[tuple[Array, Array]]:
    """Three probes, each tested on other specimens than it was trained on."""
    rng = np.random.default_rng(0)

    def specimens(count: int, centre_cycles: float) -> Array:
        return np.vstack([ultrasound_scans(rng, 8, 2048, centre_cycles) for _ in range(count)])

    return [(specimens(60, centre), specimens(4, centre)) for centre in (0.04, 0.1, 0.2)]


def _as_codes(values: Array) -> Array:
    """The classical coders need a converter's codes. Values that show none are given 12 bits."""
    scans = usable_scans(values)
    return _narrowest(np.rint((scans - typical_value(scans)) / (code_step(scans) or np.ptp(scans) / 4095)))


def _narrowest(codes: Array) -> Array:
    """Whole numbers in the fewest bytes, which LZW and run-length coding gain by."""
    return codes.astype(np.min_scalar_type(-1 - int(np.abs(codes).max())))


def _split(scans: Array) -> tuple[Array, Array]:
    if len(scans) < _MIN_SCANS:
        raise SigedgeError(f"A recording holds {len(scans)} usable scans. Give at least {_MIN_SCANS}.")
    tested = max(min(len(scans) // 4, _TEST_SAMPLES // scans.shape[1]), 1)
    return scans[:-tested], scans[-tested:]


def _previews(bundle: Bundle, tests: Sequence[Array]) -> list[Preview]:
    with on_cpu(bundle) as gan:
        archives = [(scans, gan.compress(scans, method="gan", preview=True)) for scans in tests]
    return [
        Preview(packet_bytes(packed), waveform_scores(scans, decompress(packed)))
        for scans, packed in archives
    ]


def _rounded_to(scans: Array, snr_db: float) -> Array:
    """In the coarsest steps that keep the SNR."""
    centred, allowed = scans - np.median(scans), scans.var() / 10 ** (snr_db / 10)
    passes, fails = 1.0, 2.0 * np.ptp(centred)
    for _ in range(12):
        step = (passes * fails) ** 0.5
        holds = np.mean((np.rint(centred / step) * step - centred) ** 2) <= allowed
        passes, fails = (step, fails) if holds else (passes, step)
    return _narrowest(np.rint(centred / passes))


def _mean_snr_db(previews: Sequence[Preview]) -> float:
    return float(np.mean([one.scores.snr_db for one in previews]))


def _fidelity(previews: Sequence[Preview]) -> str:
    error, correlation = np.mean([(one.scores.relative_rmse, one.scores.correlation) for one in previews], 0)
    return f"SNR {_mean_snr_db(previews):.1f} dB, relative RMSE {error:.2f}, correlation {correlation:.3f}"
