"""`sigedge denoise`."""

from pathlib import Path
from typing import Any

import click

from sigedge.cli.display import progress_bar
from sigedge.cli.options import threads_option
from sigedge.cli.reading import pair_outputs, reading_options
from sigedge.core.storage import refuse_overwriting


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@click.option("-o", "--output", required=True, help="File to write, in its suffix's format; or a folder.")
@click.option("--format", "suffix", metavar="SUFFIX", help="The format of files written into a folder.")
@click.option(
    "--model", help="A built-in, bundle or deployment. By default magnetic, or spectrum for spectra."
)
@click.option("--mains-hz", type=float, help="Remove hum near this frequency and its harmonics.")
@click.option("--despike", is_flag=True, help="Remove spikes of one or two samples, such as cosmic rays.")
@click.option(
    "--delay-samples", type=int, help="Look ahead no further than a stream with this delay, 32 to 1024."
)
@click.option("--calibration", type=click.Path(path_type=Path), help="A file from `sigedge calibrate`.")
@click.option("--plot", type=click.Path(path_type=Path), help="Draw before, after, removed part and density.")
@threads_option
@reading_options
def command(
    inputs: tuple[str, ...],
    output: str,
    suffix: str | None,
    model: str | None,
    plot: Path | None,
    threads: int | None,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Remove sensor noise from time series or spectra."""
    from sigedge.board.denoise.files import FileDenoiser

    pairs = pair_outputs(inputs, output, suffix)
    if plot:
        from sigedge.benchmarks.plots import denoising_figure
        from sigedge.core.figures import check_plot_path, save_figure

        if len(pairs) > 1:
            raise click.UsageError("--plot draws one input. Give one, or leave it out.")
        check_plot_path(plot)
        refuse_overwriting(plot, inputs)
    denoiser = FileDenoiser(model, threads, reading, **options)
    for source, target in pairs:
        refuse_overwriting(target, filter(None, (model, options["calibration"])))
        with progress_bar(f"Denoising {source.name}") as progress:
            before, after = denoiser.run(source, target, progress)
        for note in (*before.source.notes, *denoiser.remarks(before, after)):
            click.echo(f"{source}: {note}", err=True)
        rows, samples = after.values.shape
        click.echo(
            f"Wrote {target}: {rows} x {samples:,} samples, by {denoiser.model_for(before).manifest.name}"
        )
    if plot:
        save_figure(denoising_figure(denoiser.comparable(before), after), plot)
        click.echo(f"Wrote {plot}")
