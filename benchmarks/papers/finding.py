"""One claim of a paper, beside what each preset measured."""

from sigedge.core.bundle import Manifest
from sigedge.core.records import Record


class Outcome(Record):
    value: float
    training: str
    in_full: bool = False  # at the paper's size and for its whole schedule

    @classmethod
    def of(cls, value: float, manifest: Manifest, in_full: bool = False) -> "Outcome":
        """With the training that the bundle's manifest records."""
        account = manifest.training
        training = f"{account['steps']:,} steps in {account['minutes']:.3g} min"
        return cls(value=value, training=training, in_full=in_full)


class Finding(Record):
    method: str
    measure: str  # with its unit; higher is better
    claimed: float | None  # None where the paper claims a lead, but gives no figure
    paper: Outcome | None = None
    edge: Outcome | None = None

    @property
    def verdict(self) -> str:
        """On the claim, so by the `paper` preset alone."""
        if self.paper is None:
            return "not tested at scale"
        if self.paper.value > 0 if self.claimed is None else self.paper.value >= self.claimed:
            return "reproduced" if self.paper.in_full else "met, but not tested at scale"
        return "did not reproduce" if self.paper.in_full else "not met, and not tested at scale"
