"""`sigedge demo`."""

from contextlib import AbstractContextManager
from pathlib import Path

import click

from sigedge.cli.display import progress_bar
from sigedge.core.progress import Progress
from sigedge.core.storage import whole_folder


@click.command()
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), default="demo-output", help="Folder to write."
)
@click.option("--minutes", type=click.FloatRange(0, min_open=True), default=1.0, help="Training time.")
def command(output: Path, minutes: float) -> None:
    """Simulate, train, export for Jetson, run and report, in about two minutes."""
    from sigedge.benchmarks.demo import run_demo

    def phase(name: str) -> AbstractContextManager[Progress]:
        click.echo(name)
        return progress_bar(" ")

    with whole_folder(output) as folder:
        run_demo(folder, minutes, phase)
    click.echo(f"Open {output / 'report.html'} and {output / 'denoised.png'}")
