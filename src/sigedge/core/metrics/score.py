"""A score with its unit and direction, so that those of any task can be compared."""

import math
from typing import NamedTuple


class Score(NamedTuple):
    value: float
    unit: str = "dB"
    higher_is_better: bool = True

    def __str__(self) -> str:
        return f"{self.value:.2f} dB" if self.unit == "dB" else f"{self.value:.4g} {self.unit}".rstrip()

    @property
    def merit_db(self) -> float:
        """Higher is better. A score in another unit counts as an amplitude, so that 0.1 dB is about 1%."""
        if self.unit == "dB":
            level_db = self.value
        else:
            level_db = -math.inf if self.value == 0 else 20 * math.log10(abs(self.value))
        return level_db if self.higher_is_better else -level_db
