"""`sigedge compress`."""

from typing import Any

import click

from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.options import threads_option
from sigedge.cli.reading import pair_outputs, reading_options
from sigedge.cli.spans import Span


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@click.option("-o", "--output", required=True, help="The archive (.sgz), or a folder for several.")
@click.option("--snr-db", type=float, help="Hold this SNR in each packet.")
@click.option("--max-error", type=float, help="Hold every sample within this, in the stored units.")
@click.option("--gate", type=Span(), help="Hold --snr-db in these samples of each scan too.")
@click.option("--method", type=click.Choice(["auto", "gan"]), default="auto", help="gan is the neural codec.")
@click.option("--preview", is_flag=True, help="With --method gan: the latents alone, which promise nothing.")
@click.option("--packet-scans", type=int, help="Scans to a packet; fewer lose less to damage and cost bytes.")
@click.option("--axis", type=int, default=-1, help="The axis of the samples; MATLAB files often need 0.")
@click.option("--model", default="ultrasound", help="A built-in, a bundle or a deployment folder.")
@click.option("--drop", is_flag=True, help="Go on without what an archive cannot keep of a file.")
@threads_option
@reading_options
def command(
    inputs: tuple[str, ...],
    output: str,
    gate: slice | None,
    model: str,
    drop: bool,
    threads: int | None,
    reading: dict[str, Any],
    **asked: Any,
) -> None:
    """Compress scans, with everything else in their file. Lossless unless you ask otherwise."""
    from sigedge.board.codec.container import SUFFIX
    from sigedge.board.codec.files import compress_file
    from sigedge.board.codec.options import Options
    from sigedge.board.codec.report import describe_archive
    from sigedge.board.loading import load

    options = Options(gate=(gate.start or 0, gate.stop) if gate else None, **asked)
    with load(model, threads) as codec:
        for source, target in pair_outputs(inputs, output, SUFFIX):
            with progress_bar(f"Compressing {source.name}") as progress:
                compress_file(codec, source, target, options, drop=drop, progress=progress, **reading)
            print_table((), describe_archive(target))
            click.echo(f"Wrote {target}")
