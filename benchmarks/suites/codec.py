"""The codec beside its peers. A second model, such as one trained with --no-adversarial, adds its GAN."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import cycle
from statistics import geometric_mean
from typing import Any

import numpy as np

from sigedge.benchmarks import codec_peers as peers
from sigedge.benchmarks.compression import LEVELS_DB, classical_bytes, packet_bytes
from sigedge.benchmarks.harness import Run, Tables
from sigedge.benchmarks.tables import Figures, mean_figures
from sigedge.board.codec.decoding import decompress
from sigedge.board.codec.encoding import as_scans
from sigedge.board.inputs import read_variables
from sigedge.board.model import Model
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.accuracy import snr_db
from sigedge.core.metrics.echoes import echo_errors, waveform_scores
from sigedge.core.metrics.timing import time_calls
from sigedge.core.simulate.ultrasound import ultrasound_scans

_PULSE_SHARE = 0.1  # of a scan, at its start, that counts as the transmit pulse
_FIDELITY_DB, _FINER_DB = 20, 26.5  # at the second, the default is about as large as SZ3 at the first


def sizes(run: Run) -> Tables:
    """Bytes at equal quality beside SZ3, ZFP and Pcodec, and beside Huffman, LZW and run-length coding."""
    gans, leads, ratios, curves = _gans(run), {}, {}, []
    codec = gans["GAN"]
    for name, scans in _excerpts(run).items():
        curve = {peer: peers.bytes_at_snr(peer, scans, LEVELS_DB) for peer in peers.PEERS}
        best, bound = np.min(list(curve.values()), axis=0), _usual_bound(scans)
        curve["default"] = np.array([len(codec.compress(scans, snr_db=level)) for level in LEVELS_DB])
        for label, gan in gans.items():
            archives = [gan.compress(scans, method="gan", snr_db=level) for level in LEVELS_DB]
            curve[label] = np.array(list(map(len, archives)))
            curve[f"{label}, packets alone"] = np.array(list(map(packet_bytes, archives)))
        curves.append({label: _by_level(8 * size / scans.size) for label, size in curve.items()})
        bounded, exact = (
            min(peers.bytes_within(peer, scans, one) for peer in peers.PEERS) for one in (bound, 0)
        )
        lossless = len(codec.compress(scans))
        leads[name] = {
            **{level: _by_level(best / curve["default"])[level] for level in ("20 dB", "30 dB")},
            "error bound": bounded / len(codec.compress(scans, max_error=bound)),
            "lossless": min(exact, peers.pcodec_bytes(scans)) / lossless,
        }
        ratios[name] = {
            one: scans.nbytes / size for one, size in (classical_bytes(scans) | {"sigedge": lossless}).items()
        }
    for title, rows in (("times smaller than the best peer", leads), ("lossless ratio", ratios)):
        yield title, rows | mean_figures([{"geometric mean": row} for row in rows.values()], geometric_mean)
    yield "bits a sample", mean_figures(curves, geometric_mean)


def fidelity(run: Run) -> Tables:
    """What each codec does to waveforms and echoes at 20 dB: medians over the files, and all lost echoes."""
    gans, cases = _gans(run), []
    lost: dict[str, list[bool]] = {}
    for scans in _excerpts(run).values():
        after, case = round(_PULSE_SHARE * scans.shape[1]), Figures()
        for name, outcome in _outcomes(gans, scans, after).items():
            echoes = echo_errors(scans, outcome.decoded, after)
            lost.setdefault(name, []).extend(np.isnan(echoes.arrival_samples))
            case[name] = {
                "bits a sample": 8 * outcome.size_bytes / scans.size,
                **asdict(waveform_scores(scans, outcome.decoded)),
                "SNR after the pulse": snr_db(scans[:, after:].ravel(), outcome.decoded[:, after:].ravel()),
                "echo height p95, dB": _p95(echoes.amplitude_db),
                "arrival p95, samples": _p95(echoes.arrival_samples),
            }
        cases.append(case)
    medians = mean_figures(cases, np.nanmedian)
    yield (
        "method",
        {name: row | {"lost, %": 100 * float(np.mean(lost[name]))} for name, row in medians.items()},
    )


def speed(run: Run) -> Tables:
    """Throughput beside SZ3, and the latency of one scan of 1,024 samples, on one core."""
    codec, excerpts, cases = run.model("ultrasound", "compress"), _excerpts(run).values(), []
    for scans in excerpts:
        modes: dict[str, Any] = {
            "lossless": {},
            "30 dB": {"snr_db": 30},
            "error bound": {"max_error": _usual_bound(scans)},
        }
        pairs: dict[str, Any] = {
            name: (partial(codec.compress, scans, **one), decompress) for name, one in modes.items()
        }
        # Errors spread evenly within this bound are 30 dB under the signal.
        pack = partial(peers.sz3_pack, scans.astype(np.float32), float(scans.std()) * 3**0.5 / 10**1.5)
        pairs["SZ3, 30 dB"], case = (pack, partial(peers.sz3_unpack, shape=scans.shape)), Figures()
        for name, (pack, unpack) in pairs.items():
            times = time_calls({"encode": pack, "decode": partial(unpack, pack())}, seconds=run.seconds / 4)
            case[name] = {way: scans.size / one.p50_ms / 1e3 for way, one in times.items()}
        cases.append(case)
    yield "million samples a second", mean_figures(cases, geometric_mean)
    yield "on the slowest file", mean_figures(cases, min)

    cut = [scan[:1024] for scans in excerpts for scan in scans[:: 1 + len(scans) // 8]]
    singles = [np.pad(scan, (0, 1024 - len(scan)), "reflect").astype(np.int32) for scan in cut]

    def pusher(**options: Any) -> Callable[[], object]:
        stream, upcoming = codec.stream(packet_scans=1, **options), cycle(singles)
        return lambda: stream.push(next(upcoming))

    calls = {
        "GAN, preview": pusher(method="gan", preview=True),
        "GAN, error bound of 2": pusher(method="gan", max_error=2),
        "GAN, 30 dB": pusher(method="gan", snr_db=30),
        "default, 30 dB": pusher(snr_db=30),
        "default, lossless": pusher(),
    }
    latencies = time_calls(calls, seconds=run.seconds)
    yield "one scan, ms", {name: {"p50": one.p50_ms, "p99": one.p99_ms} for name, one in latencies.items()}


def _excerpts(run: Run) -> dict[str, Array]:
    """About 500,000 codes from the middle of each file, as [scans, samples]. Simulated without files."""
    samples, rng, excerpts = run.count(500_000), np.random.default_rng(run.seed), {}
    for file in run.files():
        scans = as_scans(read_variables(file, measured=True, **run.reading).values, -1)[0]
        if scans.dtype.kind == "f" or not scans.size:
            raise SigedgeError(f"{file} holds no integer scans. The comparison needs a converter's codes.")
        count = min(max(samples // scans.shape[1], 1), len(scans))
        excerpts[file.stem] = np.array(
            scans[(len(scans) - count) // 2 :][:count], scans.dtype.newbyteorder("=")
        )
    return excerpts or {
        f"simulated, {centre} cycles": ultrasound_scans(rng, 1 + samples // 1024, 1024, centre)
        for centre in (0.05, 0.2)
    }


def _gans(run: Run) -> dict[str, Model]:
    others = {f"GAN of {name}": run.model(name, "compress", at) for at, name in enumerate(run.models[1:], 1)}
    return {"GAN": run.model("ultrasound", "compress")} | others


def _outcomes(gans: dict[str, Model], scans: Array, after: int) -> dict[str, peers.Outcome]:
    compress = partial(gans["GAN"].compress, scans)
    archives = {
        "default": compress(snr_db=_FIDELITY_DB),
        "default, gated": compress(snr_db=_FIDELITY_DB, gate=(after, scans.shape[1])),
        f"default, {_FINER_DB} dB": compress(snr_db=_FINER_DB),
        "default, error bound": compress(max_error=_usual_bound(scans)),
    }
    for name, gan in gans.items():
        archives[name] = gan.compress(scans, method="gan", snr_db=_FIDELITY_DB)
        archives[f"{name}, preview"] = gan.compress(scans, method="gan", preview=True)
    ours = {name: peers.Outcome(len(packed), decompress(packed)) for name, packed in archives.items()}
    return {name: peers.reaching_snr(name, scans, _FIDELITY_DB) for name in peers.PEERS} | ours


def _usual_bound(scans: Array) -> int:
    """A tenth of the standard deviation, in whole codes."""
    return max(round(float(scans.std()) / 10), 1)


def _by_level(values: Array) -> dict[str, float]:
    return {f"{level} dB": float(value) for level, value in zip(LEVELS_DB, values, strict=True)}


def _p95(errors: Array) -> float:
    known = np.abs(errors[~np.isnan(errors)])
    return float(np.percentile(known, 95)) if len(known) else np.nan
