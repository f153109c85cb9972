"""`sigedge bench`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from sigedge.cli.data_files import read_data, reading_options
from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.options import POSITIVE, seed_option
from sigedge.cli.roles import FileRoles
from sigedge.core.storage import refuse_overwriting, whole_file


@click.command(cls=FileRoles)
@click.argument("models", nargs=-1)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="Folder for the report; --suite needs none."
)
@click.option("--data", multiple=True, metavar="FILES", help="Recordings to score on; simulated by default.")
@click.option("--budget-ms", type=POSITIVE, help="Fail if the p99 of a real-time step is over this.")
@click.option(
    "--baseline", type=click.Path(path_type=Path), help="Fail on a step back from this report.json."
)
@click.option("--seconds", type=click.FloatRange(0.01, 3600), default=1.0, help="How long to time each call.")
@click.option("--papers", is_flag=True, help="Also repeat the five papers' experiments. This needs torch.")
@click.option("--minutes", type=POSITIVE, help="Limit of each training: 1 for --papers, else 5.")
@click.option("--steps", type=click.IntRange(1), help="Their step limit. Alone, it makes them repeatable.")
@click.option(
    "--suite", metavar="NAME", help="Print a suite's measurements instead. A wrong name lists them."
)
@click.option("--scale", type=click.FloatRange(0.001, 10), default=1.0, help="Times a suite's usual input.")
@seed_option
@reading_options
def command(
    models: tuple[str, ...],
    output: Path | None,
    suite: str | None,
    scale: float,
    seed: int,
    data: tuple[str, ...],
    baseline: Path | None,
    papers: bool,
    minutes: float | None,
    steps: int | None,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Measure what MODELS, by default the built-ins, cost and gain here, and write a report."""
    if suite:
        from sigedge.benchmarks.harness import Run

        if papers or baseline or options["budget_ms"]:
            raise click.UsageError(
                "--papers, --baseline and --budget-ms are for reports. Omit them or --suite."
            )
        _run_suite(suite, Run(models, data, reading, options["seconds"], scale, seed, minutes, steps), output)
        return
    if not output:
        raise click.UsageError("Give -o and a folder for the report, or --suite.")
    from sigedge.benchmarks.reports.bench import bench
    from sigedge.benchmarks.reports.page import brief_papers_table, costs_table, write_report
    from sigedge.benchmarks.reports.records import read_report

    if (minutes or steps) and not papers:
        raise click.UsageError(
            "--minutes and --steps limit the training of --papers. Add that, or omit them."
        )
    refuse_overwriting(output / "report.json", filter(None, [baseline]))
    recordings = read_data(data, reading)
    earlier = read_report(baseline) if baseline else None
    with progress_bar("Measuring") as progress:
        report, pictures = bench(models, recordings, baseline=earlier, progress=progress, **options)
    print_table(*costs_table(report))
    page = write_report(report, pictures, output)  # before the papers, which take long and may be stopped
    if papers:
        from sigedge.benchmarks.papers.gather import gather_findings
        from sigedge.sdk.training.loop import Plan

        with progress_bar("Repeating the papers") as progress:
            findings = gather_findings(Plan(minutes, steps, seed, progress=progress), recordings)
        report = report.model_copy(update={"papers": tuple(findings)})
        print_table(*brief_papers_table(report))
        write_report(report, pictures, output)
    click.echo(f"Wrote {page}")
    if report.problems:
        raise click.ClickException("\n".join(report.problems))


def _run_suite(name: str, run: Any, output: Path | None) -> None:
    from sigedge.benchmarks.harness import suite
    from sigedge.benchmarks.tables import figures_table

    tables = {}
    with progress_bar("Measuring") as progress:
        for title, figures in suite(name)(replace(run, progress=progress)):
            tables[title] = figures
            print_table(*figures_table(figures, title))
            click.echo()
    if output:
        with whole_file(output / f"{name}.json") as scratch:
            scratch.write_text(json.dumps(tables, indent=1), encoding="utf-8")
