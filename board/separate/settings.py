"""What a separator's bundle tells its runner."""

from sigedge.core.records import Record

SOURCE_COUNTS = (2, 3, 4)
MAX_SOURCES = SOURCE_COUNTS[-1]
MAX_KINDS = 8
MAX_BATCH = 32  # mixtures in one call of a graph
MAX_REFINE_STEPS = 100_000

ESTIMATE = "estimate"
REFINE = "refine"
GENERATOR = "generator"  # the one graph of the `paper` preset
FAMILIAR_MEMBER = "familiar.npz"


class Settings(Record):
    shape: tuple[int, ...]  # of an image, or of one window of a signal
    kinds: tuple[str, ...]  # of source; for signals, from the slowest, which carries the baseline
    refine_steps: int
    least_remix_db: float  # a familiar mixture is rebuilt at least this well
    restarts: int = 1  # of the published search

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 2
