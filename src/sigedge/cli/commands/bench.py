"""`sigedge bench`."""

from pathlib import Path
from typing import Any

import click

from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.reading import reading_options


@click.command()
@click.argument("models", nargs=-1)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="Folder for the report.")
@click.option("--data", multiple=True, metavar="FILE", help="A recording to score on; may be repeated.")
@click.option("--budget-ms", type=float, help="Fail if the p99 of a real-time step is over this.")
@click.option(
    "--seconds", type=click.FloatRange(0.01, 3600), default=1.0, help="How long to time each model."
)
@reading_options
def command(
    models: tuple[str, ...],
    output: Path,
    data: tuple[str, ...],
    budget_ms: float | None,
    seconds: float,
    reading: dict[str, Any],
) -> None:
    """Measure the latency and accuracy of MODELS, by default the built-ins, and write a report."""
    from sigedge.benchmarks.bench import bench
    from sigedge.benchmarks.report import latency_table, write_report
    from sigedge.core.recording import read

    recordings = [read(path, **reading) for path in data]
    with progress_bar("Measuring") as progress:
        report, pictures = bench(models, recordings, budget_ms, seconds, progress)
    print_table(*latency_table(report))
    click.echo(f"Wrote {write_report(report, pictures, output)}")
    if late := ", ".join(one.name for one in report.late()):
        raise click.ClickException(
            f"Over the budget of {budget_ms:g} ms: {late}. Raise it, or use a faster model."
        )
