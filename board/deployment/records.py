"""What export and self-test write down in a deployment folder. See docs/jetson.md."""

import hashlib
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import Field

from sigedge.board.deployment.host import Host
from sigedge.board.deployment.routes import ByOutput, Route
from sigedge.core.bundle import SUFFIX, Bundle, Precision, read_bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.timing import Latency
from sigedge.core.records import Record, read_checked, write_checked
from sigedge.core.tables import TextTable

FORMAT_VERSION = 2
BUNDLE_FILE, MODELS_FOLDER = f"model{SUFFIX}", "models"

Target = Literal["cpu", "jetson"]
Stored = TypeVar("Stored", bound="StoredRecord")


class StoredRecord(Record):
    """A record with a JSON file of its own, which carries a version and a checksum."""

    file_name: ClassVar[str]
    remedy: ClassVar[str]

    def save(self, folder: Path) -> None:
        write_checked(folder / self.file_name, self.model_dump(mode="json"), FORMAT_VERSION)

    @classmethod
    def read(cls: type[Stored], folder: Path) -> Stored:
        return read_checked(folder / cls.file_name, cls, FORMAT_VERSION, cls.remedy)


class Verdict(Record):
    """How one precision did at the export gate. A loss is FP32's score less this precision's."""

    allowed_loss_db: float
    problems: tuple[str, ...] = ()
    scores_db: dict[str, float] = Field(default_factory=dict)
    losses_db: dict[str, float] = Field(default_factory=dict)
    # What self-test holds the board to.
    tolerances: ByOutput = Field(default_factory=dict)
    simulated_losses_db: dict[str, float] = Field(default_factory=dict)
    # INT8 only: the worst loss with each layer alone in INT8, and the layers that were left in float.
    sensitivity_db: dict[str, float] = Field(default_factory=dict)
    float_layers: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.problems


class Deployment(StoredRecord):
    """What was exported, and on what evidence."""

    file_name = "deployment.json"
    remedy = "Give a folder that `sigedge export` wrote, and copy all of it."

    bundle_sha256: str
    target: Target
    precision: Precision | Literal["auto"]
    budget_ms: float | None
    budget_settings: dict[str, Any]
    recordings: int  # 0: the gate ran on simulated signals
    baseline_db: dict[str, float]  # the trained model's scores, as `Score.merit_db` counts them
    scores: dict[str, str] = {}  # the same in their own units; version 1 had only scores in dB
    verdicts: dict[Precision, Verdict]

    def routes(self) -> list[Route]:
        """Every way to run the precisions that were kept."""
        kept = [precision for precision, verdict in self.verdicts.items() if verdict.passed]
        on_gpu = [Route(backend="tensorrt", precision=one) for one in kept if self.target == "jetson"]
        return [Route(backend="cpu", precision=one) for one in kept if one != "fp16"] + on_gpu

    def table(self) -> TextTable:
        """Each score of the trained model, beside what each precision gained on it in dB."""
        verdicts = self.verdicts.values()
        rows = [
            (
                name,
                self.scores.get(name, f"{score:.2f} dB"),
                *(f"{0 - round(one.losses_db[name], 3):+.3f}" if one.losses_db else "" for one in verdicts),
            )
            for name, score in self.baseline_db.items()
        ]
        rows.append(("allowed", "", *(f"{-one.allowed_loss_db:+.3f}" for one in verdicts)))
        rows.append(("result", "", *("kept" if one.passed else "left out" for one in verdicts)))
        return ("score", "trained", *(f"{one}, dB" for one in self.verdicts)), rows

    def remarks(self) -> list[str]:
        """What the table leaves unsaid."""
        lines = [f"The budget sets {name} to {value}." for name, value in self.budget_settings.items()]
        for precision, one in self.verdicts.items():
            lines += [f"{precision} is left out. {problem}" for problem in one.problems]
            if one.passed and one.sensitivity_db:
                layers = len(one.sensitivity_db)
                lines.append(f"{precision} covers {layers - len(one.float_layers)} of {layers} layers.")
                for layer in one.float_layers:
                    lines.append(
                        f"  {layer} stays in float: alone it costs {one.sensitivity_db[layer]:.3f} dB"
                    )
        return lines


class RouteResult(Record):
    """How one route did at self-test."""

    route: Route
    status: Literal["passed", "failed", "skipped"]
    reason: str = ""
    reference_error: float | None = None
    latency: Latency | None = None


class Choice(Record):
    """The route to use, with the settings that fit it to the budget and its latency under them."""

    route: Route
    settings: dict[str, Any]
    latency: Latency


class SelfTest(StoredRecord):
    """What one machine made of a deployment."""

    file_name = "selftest.json"
    remedy = "Run `sigedge selftest` on the folder."

    bundle_sha256: str
    host: Host
    gpu: str | None
    budget_ms: float | None
    timed_call: str
    results: tuple[RouteResult, ...]  # in order of preference
    choice: Choice | None  # None where no route passed
    problems: tuple[str, ...]

    def table(self) -> TextTable:
        rows = []
        for one in self.results:
            error = "" if one.reference_error is None else f"{one.reference_error:.1e}"
            times = (f"{one.latency.p50_ms:.3f}", f"{one.latency.p99_ms:.3f}") if one.latency else ("", "")
            rows.append((str(one.route), one.status, error, *times))
        return ("route", "result", "reference error", "p50 ms", "p99 ms"), rows

    def remarks(self) -> list[str]:
        """What the table leaves unsaid, apart from the problems."""
        lines = [f"GPU: {self.gpu}"] if self.gpu else []
        lines += {f"Skipped: {one.reason}" for one in self.results if one.status == "skipped"}
        lines += [
            f"{one.route} failed, and is not used: {one.reason}"
            for one in self.results
            if one.status == "failed"
        ]
        if self.choice:
            settings = "".join(f", {name} {value}" for name, value in self.choice.settings.items())
            budget = f" (budget {self.budget_ms:g} ms)" if self.budget_ms else ""
            lines.append(f"Timed: {self.timed_call}")
            lines.append(
                f"Chosen: {self.choice.route}{settings}, p99 {self.choice.latency.p99_ms:.3f} ms{budget}"
            )
        return lines


def bundle_checksum(folder: Path) -> str:
    return hashlib.sha256((folder / BUNDLE_FILE).read_bytes()).hexdigest()


def model_folders(folder: Path) -> list[Path]:
    """Those of a deployment: the folder itself, or for a whole configuration each one in models/."""
    is_of_config = (folder / MODELS_FOLDER).is_dir() and not (folder / Deployment.file_name).exists()
    return (
        sorted(one for one in (folder / MODELS_FOLDER).iterdir() if one.is_dir())
        if is_of_config
        else [folder]
    )


def read_deployment(folder: Path) -> tuple[Deployment, Bundle]:
    if (models := model_folders(folder)) != [folder]:
        raise SigedgeError(
            f"{folder} holds whole pipelines. Give one of its models: {', '.join(map(str, models))}."
        )
    deployment, bundle = Deployment.read(folder), read_bundle(folder / BUNDLE_FILE)
    if bundle_checksum(folder) != deployment.bundle_sha256:
        raise SigedgeError(f"{folder / BUNDLE_FILE} is not the model that was exported. Export it again.")
    return deployment, bundle
