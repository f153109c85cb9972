"""What a denoiser did, as numbers and in words."""

from collections import defaultdict
from collections.abc import Sequence

from sigedge.core.records import Record
from sigedge.core.tables import TextTable

_MOST_NAMED = 6


class RowReport(Record):
    """One channel of a time series, or all the spectra together. Levels are RMS, in the data's unit."""

    noise_rms: float | None  # the floor that it worked with; None where it had none
    quietest_rms: float  # the quietest level in the data, which is an upper limit on white noise
    denoised_share: float  # of the samples, those that had a floor
    removed_rms: float
    removed_share: float  # of the input's variance
    gains_db: tuple[float, ...]  # the output's power over the input's, in each band
    spike_count: int  # samples that `despike` replaced
    warnings: tuple[str, ...]


class Report(Record):
    rows: tuple[RowReport, ...]
    band_edges: tuple[float, ...]
    band_unit: str
    spikes: tuple[tuple[int, int], ...]  # the row and sample of each replaced value, counted from 0

    def table(self, names: Sequence[str] = (), units: Sequence[str] = ()) -> TextTable:
        """The figures of the first few rows."""
        bands = [f"{edge:.3g}" for edge in self.band_edges[1:]]
        bands[0], bands[-1] = f"gain in dB to {bands[0]}", f"{bands[-1]} {self.band_unit}"
        lines = [
            (
                name,
                "none" if row.noise_rms is None else f"{row.noise_rms:.3g} {unit}".strip(),
                f"{row.removed_rms:.3g} {unit}".strip(),
                f"{100 * row.removed_share:.2g}%" if row.removed_share < 0.1 else f"{row.removed_share:.0%}",
                *(f"{gain_db:.1f}".replace("-0.0", "0.0") for gain_db in row.gains_db),
            )
            for name, unit, row in zip(
                self._names(names)[:_MOST_NAMED], (*units, *[""] * _MOST_NAMED), self.rows, strict=False
            )
        ]
        return ("", "noise floor", "removed", "of variance", *bands), lines

    def summary(self, names: Sequence[str] = (), units: Sequence[str] = ()) -> list[str]:
        """The table's rows as sentences, without the gains."""
        return [
            f"{name}: the noise floor is {floor}, and {removed} RMS was removed, {share} of the variance."
            for name, floor, removed, share, *_ in self.table(names, units)[1]
        ]

    def remarks(self, names: Sequence[str] = ()) -> list[str]:
        """The warnings, each once with the rows that it concerns, and the count of spikes."""
        by_text = defaultdict(list)
        for name, row in zip(self._names(names), self.rows, strict=True):
            for text in row.warnings:
                by_text[text].append(name)
        remarks = [f"{_listed(rows)}: {text}" for text, rows in by_text.items()]
        if len(remarks) > 2 * _MOST_NAMED:
            remarks[2 * _MOST_NAMED :] = [f"There are {len(remarks) - 2 * _MOST_NAMED} more warnings."]
        if count := sum(row.spike_count for row in self.rows):
            places = _listed([f"({row}, {sample})" for row, sample in self.spikes[:_MOST_NAMED]], count)
            remarks.append(
                f"despike replaced {count:,} samples, at (row, sample) {places}. "
                "It cannot tell a glitch from a real impulse, so leave it off where those matter."
            )
        return remarks

    def _names(self, names: Sequence[str]) -> Sequence[str]:
        if len(names) == len(self.rows):
            return names
        return ["all"] if len(self.rows) == 1 else [f"row {row}" for row in range(len(self.rows))]


def _listed(words: Sequence[str], count: int = 0) -> str:
    more = max(count, len(words)) - min(len(words), _MOST_NAMED)
    return ", ".join(words[:_MOST_NAMED]) + (f" and {more:,} more" if more else "")
