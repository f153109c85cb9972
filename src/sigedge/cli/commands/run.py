"""`sigedge run`."""

from pathlib import Path
from typing import Any

import click

from sigedge.cli.data_files import pair_outputs, reading_options
from sigedge.cli.display import progress_bar
from sigedge.cli.options import threads_option
from sigedge.core.storage import refuse_overwriting


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.argument("inputs", nargs=-1, required=True)
@click.option("-o", "--output", required=True, help="File to write, in its suffix's format; or a folder.")
@click.option("--format", "suffix", metavar="SUFFIX", help="The format of files written into a folder.")
@click.option("--pipeline", "name", help="The pipeline's name, where CONFIG has several.")
@threads_option
@reading_options
def command(
    config: Path,
    inputs: tuple[str, ...],
    output: str,
    suffix: str | None,
    name: str | None,
    threads: int | None,
    reading: dict[str, Any],
) -> None:
    """Put files, or a daemon's raw input, through the stages of a pipeline in a CONFIG file."""
    from sigedge.board.daemon.desk import chosen_pipeline, run_file

    chosen = chosen_pipeline(config, name)
    with chosen.load(threads) as pipeline:
        for source, target in pair_outputs(
            inputs, output, suffix or ("sgz" if pipeline.gives_packets else None)
        ):
            refuse_overwriting(target, [config])
            with progress_bar(f"Running {source.name}") as progress:
                remarks = run_file(chosen, pipeline, source, target, progress, **reading)
            for remark in remarks:
                click.echo(f"{source}: {remark}", err=True)
            click.echo(f"Wrote {target}")
