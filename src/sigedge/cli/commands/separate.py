"""`sigedge separate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sigedge.cli.data_files import reading_options
from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.options import POSITIVE, output_option, threads_option
from sigedge.cli.task_flags import TaskCommand
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import refuse_overwriting

if TYPE_CHECKING:
    from sigedge.board.separate.files import FileSeparation

_MOST_LISTED = 20


@click.command(cls=TaskCommand, options="sigedge.board.separate.runner:SeparateOptions")
@click.argument("source", metavar="IN", type=click.Path(path_type=Path))
@output_option("File for the sources.")
@click.option("--model", help="A built-in, bundle or deployment.  [default: digits for a PNG, else signals]")
@click.option("--white", type=POSITIVE, help="A PNG's white, in sources; else found.")
@click.option("--invert", is_flag=True, help="The PNG has dark ink on white.")
@click.option("--plot", type=click.Path(path_type=Path), metavar="PNG", help="Draw the result.")
@threads_option
@reading_options
def command(
    source: Path,
    output: Path,
    model: str | None,
    white: float | None,
    invert: bool,
    plot: Path | None,
    threads: int | None,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Separate and deblur the sources in each channel of a recording, or in images."""
    from sigedge.board.loading import load
    from sigedge.board.separate.files import separate_images, separate_recording
    from sigedge.board.separate.runner import Separator

    is_png = source.suffix.lower() == ".png"
    if (white or invert) and not is_png:
        raise SigedgeError(f"--white and --invert are for PNG files. Scale the values in {source} itself.")
    model = model or ("digits" if is_png else "signals")
    for target in filter(None, (output, plot)):
        refuse_overwriting(target, (source, model))
    if plot:
        from sigedge.board.separate.plot import separation_figure
        from sigedge.core.figures import check_plot_path, save_figure

        check_plot_path(plot)
        if plot.resolve() == output.resolve():
            raise SigedgeError(f"The plot and the sources would both be written to {output}. Rename one.")
    with load(model, threads) as separator, progress_bar("Separating") as options["progress"]:
        if not isinstance(separator, Separator):
            raise SigedgeError(f"The model {model} is made to {separator.manifest.task}. Load a separator.")
        if separator.settings.is_image:
            variable = reading.get("variable")
            result = separate_images(
                separator, source, output, white=white, invert=invert, variable=variable, **options
            )
        else:
            result = separate_recording(separator, source, output, reading, **options)
    _describe(result)
    for note in result.notes:
        click.echo(f"{source}: {note}", err=True)
    click.echo(f"Wrote {output}")
    if plot:
        save_figure(separation_figure(result), plot)
        click.echo(f"Wrote {plot}")


def _describe(result: "FileSeparation") -> None:
    found = result.found
    rows = zip(result.names[:_MOST_LISTED], found.kinds, found.remix_snr_db, strict=False)
    print_table(
        ("mixture", "sources", "remix, dB"),
        ((name, ", ".join(kinds), f"{db:.1f}") for name, kinds, db in rows),
    )
    if len(result.names) > _MOST_LISTED:
        click.echo(f"... of {len(result.names):,}; the worst remix is {found.remix_snr_db.min():.1f} dB")
    if result.white:
        click.echo(f"White was taken as {result.white:.2f} times the brightest source.")
    if found.warning:
        click.echo(f"Warning: {found.warning}", err=True)
