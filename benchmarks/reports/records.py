"""What report.json holds."""

import json
from pathlib import Path
from typing import Literal

from sigedge.benchmarks.papers.finding import Finding
from sigedge.benchmarks.tables import Figures
from sigedge.board.deployment.host import Host
from sigedge.core.errors import SigedgeError
from sigedge.core.metrics.timing import Latency
from sigedge.core.records import Record
from sigedge.core.storage import PathLike


class Costs(Record):
    """Of one route, in a process of its own, on one thread."""

    latency: Latency
    cold_start_s: float  # from starting Python to the first result
    million_samples_per_s: float
    peak_memory_mb: float | None  # None where Linux's /proc is absent
    energy_mj: float | None  # of the whole board during one call; None where it reports no power


class RouteReport(Record):
    route: str
    costs: Costs
    score: float


class ModelReport(Record):
    name: str
    task: str
    timed_call: str
    data: str
    score_name: str  # a key of each of `figures`
    higher_is_better: bool = True
    routes: tuple[RouteReport, ...]  # the first is the one that `load` takes
    figures: Figures
    peers_ms: dict[str, float]  # for the same call
    notes: tuple[str, ...]


class Report(Record):
    format_version: Literal[1] = 1
    host: Host
    versions: dict[str, str]
    budget_ms: float | None
    models: tuple[ModelReport, ...]
    problems: tuple[str, ...]  # missed budgets and regressions
    papers: tuple[Finding, ...] = ()


def read_report(path: PathLike) -> Report:
    try:
        return Report(**json.loads(Path(path).read_bytes()))
    except OSError as error:
        raise SigedgeError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, TypeError) as error:
        raise SigedgeError(
            f"{path} is no report.json that this sigedge reads. Make it with `sigedge bench`."
        ) from error
