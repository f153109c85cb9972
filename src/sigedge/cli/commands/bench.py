"""`sigedge bench`."""

from pathlib import Path
from typing import Any

import click

from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.reading import reading_options
from sigedge.cli.roles import FileRoles
from sigedge.core.storage import refuse_overwriting


@click.command(cls=FileRoles)
@click.argument("models", nargs=-1)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="Folder for the report.")
@click.option("--data", multiple=True, metavar="FILES", help="Recordings to score on; simulated by default.")
@click.option("--budget-ms", type=float, help="Fail if the p99 of a real-time step is over this.")
@click.option(
    "--baseline", type=click.Path(path_type=Path), help="Fail on a step back from this report.json."
)
@click.option(
    "--seconds", type=click.FloatRange(0.01, 3600), default=1.0, help="How long to time each route."
)
@reading_options
def command(
    models: tuple[str, ...],
    output: Path,
    data: tuple[str, ...],
    baseline: Path | None,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Measure what MODELS, by default the built-ins, cost and gain here, and write a report."""
    from sigedge.benchmarks.reports.bench import bench
    from sigedge.benchmarks.reports.page import costs_table, write_report
    from sigedge.benchmarks.reports.records import read_report
    from sigedge.core.recording import read

    refuse_overwriting(output / "report.json", filter(None, [baseline]))
    recordings, earlier = (
        [read(path, **reading) for path in data],
        read_report(baseline) if baseline else None,
    )
    with progress_bar("Measuring") as progress:
        report, pictures = bench(models, recordings, baseline=earlier, progress=progress, **options)
    print_table(*costs_table(report))
    click.echo(f"Wrote {write_report(report, pictures, output)}")
    if report.problems:
        raise click.ClickException("\n".join(report.problems))
