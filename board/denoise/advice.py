"""The warnings of a denoiser's report: what looks wrong, where, and what to try."""

from typing import NamedTuple

from sigedge.board.denoise.report import RowReport

_ALL_NOISE_SHARE = 0.9
_MOST_FLOOR_RISE = 3
_MOST_OVERSTATEMENT = 2
_STATE_THE_NOISE = "state the sensor's noise with noise_rms (--noise-rms)"


class Findings(NamedTuple):
    kind: str  # the runner
    noise_share: float  # of the input's variance, what was removed apart from hum and spikes
    is_short: bool  # whether it has too few samples to show a floor
    is_white: bool  # whether the noise that the model expects is
    excess_at: tuple[int, ...] | None  # the row and sample at which more was removed than noise explains
    ripple_cycles: float | None  # likewise the frequency, in cycles a sample
    floor_rise: float  # the highest floor over the lowest
    highest_floor_at: int


def warnings_for(row: RowReport, findings: Findings, rate_hz: float | None) -> tuple[str, ...]:
    found = (
        _no_floor(row, findings),
        _structure(findings, rate_hz),
        _all_noise(findings),
        _rising_floor(findings),
        _overstated(row, findings),
    )
    return tuple(text for text in found if text)


def _no_floor(row: RowReport, findings: Findings) -> str | None:
    if findings.kind == "fir" or row.denoised_share > 0.95:
        return None
    if not row.denoised_share and (findings.is_short or not row.quietest_rms):
        return f"Nothing to remove: the data are short or mostly constant. If noisy, {_STATE_THE_NOISE}."
    profile = "noise" if findings.kind == "series" else "spectrometer --repeats"
    what = (
        f"Left alone where the data show no flat noise floor, which is {1 - row.denoised_share:.0%} of them."
        if row.denoised_share
        else "Nothing to remove: the data show no flat noise floor, so all of them may be signal."
    )
    return f"{what} To remove more, {_STATE_THE_NOISE}, or measure it with `sigedge calibrate {profile}`."


def _structure(findings: Findings, rate_hz: float | None) -> str | None:
    if findings.excess_at:
        row, sample = findings.excess_at
        place = (
            f"near sample {sample}" if findings.kind == "series" else f"near point {sample} of spectrum {row}"
        )
        if findings.kind == "fir":
            return (
                f"Lines are too narrow for this fixed filter, which lowers them, most of all {place}. "
                "Use the spectrum model."
            )
    elif findings.ripple_cycles is not None:
        cycles = findings.ripple_cycles
        place = f"near {cycles * rate_hz:.3g} Hz" if rate_hz else f"near {cycles:.3g} cycles a sample"
    else:
        return None
    remedy = (
        "protect the band with keep_hz (--keep-hz)" if findings.kind == "series" else "use the raw data there"
    )
    return f"The removed part has structure {place}, and may hold signal. Look at --plot, and if so {remedy}."


def _all_noise(findings: Findings) -> str | None:
    if findings.noise_share < _ALL_NOISE_SHARE:
        return None
    return (
        "The whole record looks like noise, and nearly all of it was removed. If it is a signal with a flat "
        f"spectrum, as a coil's dB/dt can be, {_STATE_THE_NOISE}."
    )


def _rising_floor(findings: Findings) -> str | None:
    if findings.kind != "series" or findings.floor_rise < _MOST_FLOOR_RISE:
        return None
    return (
        f"The floor near sample {findings.highest_floor_at} is {findings.floor_rise:.0f} times its lowest. "
        f"If that stretch is a long burst of signal, it was removed: {_STATE_THE_NOISE}."
    )


def _overstated(row: RowReport, findings: Findings) -> str | None:
    if not (
        findings.is_white and row.noise_rms and row.noise_rms > _MOST_OVERSTATEMENT * row.quietest_rms > 0
    ):
        return None
    return (
        f"The stated noise is {row.noise_rms / row.quietest_rms:.1f} times the quietest level in the data. "
        "Either it is not white, or it is overstated and signal was removed. Check its value and unit."
    )
