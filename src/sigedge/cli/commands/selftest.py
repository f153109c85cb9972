"""`sigedge selftest`."""

from pathlib import Path

import click

from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.options import POSITIVE


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--budget-ms", type=POSITIVE, help="Limit on the p99 of one real-time step; by default, export's."
)
@click.option(
    "--seconds", type=click.FloatRange(0.01, 3600), default=1.0, help="How long to time each route."
)
def command(folder: Path, budget_ms: float | None, seconds: float) -> None:
    """Check a deployment FOLDER on this machine, and record its fastest backend."""
    from sigedge.board.deployment.records import model_folders
    from sigedge.export.selftest import selftest

    problems = []
    for one in model_folders(folder):
        with progress_bar("Testing") as progress:
            report = selftest(one, budget_ms=budget_ms, seconds=seconds, progress=progress)
        named = "" if one == folder else f"{one.name}: "
        click.echo(f"{named}Machine: {report.host}")
        print_table(*report.table())
        for line in report.remarks():
            click.echo(line)
        problems += [named + problem for problem in report.problems]
    if problems:
        raise click.ClickException("\n".join(("The self-test failed.", *problems)))
    click.echo("The self-test passed.")
