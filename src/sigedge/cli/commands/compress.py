"""`sigedge compress`."""

from typing import Any

import click

from sigedge.cli.data_files import pair_outputs, reading_options
from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.options import threads_option
from sigedge.cli.task_flags import TaskCommand


@click.command(cls=TaskCommand, options="sigedge.board.codec.options:CodecOptions")
@click.argument("inputs", nargs=-1, required=True)
@click.option("-o", "--output", required=True, help="The archive (.sgz), or a folder for several.")
@click.option("--model", default="ultrasound", help="A built-in, a bundle or a deployment folder.")
@click.option("--drop", is_flag=True, help="Go on without what an archive cannot keep of a file.")
@threads_option
@reading_options
def command(
    inputs: tuple[str, ...],
    output: str,
    model: str,
    drop: bool,
    threads: int | None,
    reading: dict[str, Any],
    **asked: Any,
) -> None:
    """Compress scans, with everything else in their file. Lossless unless you ask otherwise."""
    from sigedge.board.codec.container import SUFFIX
    from sigedge.board.codec.files import compress_file
    from sigedge.board.codec.options import CodecOptions
    from sigedge.board.codec.report import describe_archive
    from sigedge.board.loading import load

    options = CodecOptions.parse(asked)
    with load(model, threads) as codec:
        for source, target in pair_outputs(inputs, output, SUFFIX):
            with progress_bar(f"Compressing {source.name}") as progress:
                compress_file(codec, source, target, options, drop=drop, progress=progress, **reading)
            print_table((), describe_archive(target))
            click.echo(f"Wrote {target}")
