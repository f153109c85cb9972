"""What is in a file, as (label, value) rows."""

from pathlib import Path
from typing import Any

from sigedge.board.codec import container
from sigedge.board.deployment.records import BUNDLE_FILE
from sigedge.board.inputs import read
from sigedge.board.loading import find_bundle
from sigedge.board.tasks import builtin_paths
from sigedge.calibration.sensor.calibration import read_calibration
from sigedge.core import bundle
from sigedge.io import describe

Rows = list[tuple[str, str]]


def describe_path(subject: str, **reading: Any) -> Rows:
    path = Path(subject)
    if subject in builtin_paths() or path.suffix == bundle.SUFFIX or (path / BUNDLE_FILE).is_file():
        return describe_model(find_bundle(subject).manifest)
    if path.suffix == ".json":
        return read_calibration(path).described()
    if path.suffix == container.SUFFIX:
        from sigedge.board.codec.report import describe_archive

        return describe_archive(path)
    return describe(read(path, **reading))


def describe_builtins() -> Rows:
    manifests = {name: bundle.read_bundle(path).manifest for name, path in builtin_paths().items()}
    return [(name, f"{one.task}, by {one.method}") for name, one in manifests.items()]


def describe_model(manifest: bundle.Manifest) -> Rows:
    contract, training = manifest.contract, manifest.training
    takes = [
        *([f"{contract.rate_hz:g} Hz"] if contract.rate_hz else []),
        *([f"values in {contract.unit}"] if contract.unit else []),
        *(["{2} points from {0:g} to {1:g}".format(*contract.axis)] if contract.axis else []),
    ]
    costs = ", ".join(
        f"{delay}: {cost:.1f} dB" for delay, cost in manifest.settings.get("delay_costs_db", [])
    )
    rows = [
        ("Model", manifest.name),
        ("Task", manifest.task),
        ("Method", f"{manifest.method}, {manifest.preset} preset"),
        ("Takes", ", ".join(takes) or "any rate, axis and unit"),
        ("Delay", f"{manifest.delay_samples} samples" if manifest.delay_samples else ""),
        ("Cost of a shorter delay", costs),
        (
            "Graphs",
            "; ".join(f"{name} in {', '.join(one.precisions)}" for name, one in manifest.graphs.items()),
        ),
        (
            "Training",
            ", ".join(
                f"{key} {training[key]}" for key in ("steps", "minutes", "device", "seed") if key in training
            ),
        ),
        *((name[:1].upper() + name[1:], f"{score:.2f}") for name, score in manifest.scores.items()),
        ("Verdict", " ".join(training.get("verdict", ()))),
    ]
    return [row for row in rows if row[1]]
