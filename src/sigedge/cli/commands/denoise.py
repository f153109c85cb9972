"""`sigedge denoise`."""

import json
from pathlib import Path
from typing import Any

import click

from sigedge.cli.data_files import pair_outputs, reading_options
from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.options import threads_option
from sigedge.cli.task_flags import TaskCommand
from sigedge.core.storage import refuse_overwriting, whole_file


@click.command(cls=TaskCommand, options="sigedge.board.denoise.options:SeriesOptions")
@click.argument("inputs", nargs=-1, required=True)
@click.option("-o", "--output", required=True, help="File to write, in its suffix's format; or a folder.")
@click.option("--format", "suffix", metavar="SUFFIX", help="The format of files written into a folder.")
@click.option(
    "--model", help="A built-in, bundle or deployment. By default magnetic, or spectrum for spectra."
)
@click.option("--plot", type=click.Path(path_type=Path), help="Draw before, after, removed part and density.")
@click.option(
    "--report",
    "report_path",
    type=click.Path(path_type=Path),
    help="Write what was removed, and every spike's place, as JSON.",
)
@threads_option
@reading_options
def command(
    inputs: tuple[str, ...],
    output: str,
    suffix: str | None,
    model: str | None,
    plot: Path | None,
    report_path: Path | None,
    threads: int | None,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Remove sensor noise from time series or spectra."""
    from sigedge.board.denoise.files import FileDenoiser

    pairs = pair_outputs(inputs, output, suffix)
    if plot:
        from sigedge.board.denoise.plot import denoising_figure
        from sigedge.core.figures import check_plot_path, save_figure

        if len(pairs) > 1:
            raise click.UsageError("--plot draws one input. Give one, or leave it out.")
        check_plot_path(plot)
        refuse_overwriting(plot, inputs)
    other_inputs = list(filter(None, (model, options["calibration"])))
    if report_path:
        refuse_overwriting(report_path, [*inputs, *other_inputs])
        if report_path.suffix.lower() != ".json":
            raise click.UsageError(
                f"--report writes JSON, and {report_path} is named otherwise. End it in .json."
            )
    denoiser, reports = FileDenoiser(model, threads, reading, **options), {}
    for source, target in pairs:
        refuse_overwriting(target, other_inputs)
        with progress_bar(f"Denoising {source.name}") as progress:
            before, after, report = denoiser.run(source, target, progress)
        rows, samples = after.values.shape
        click.echo(
            f"Wrote {target}: {rows} x {samples:,} samples, by {denoiser.model_for(before).manifest.name}"
        )
        # A spectrum is corrected before it is denoised, and a time series after.
        print_table(*report.table(before.names, (after if after.kind == "spectrum" else before).units))
        for note in (*before.source.notes, *denoiser.remarks(before, after), *report.remarks(before.names)):
            click.echo(f"{source}: {note}", err=True)
        if report_path:
            reports[str(source)] = report.model_dump()
    if report_path:
        with whole_file(report_path) as scratch:
            scratch.write_text(json.dumps(reports) + "\n", encoding="utf-8")
        click.echo(f"Wrote {report_path}")
    if plot:
        save_figure(denoising_figure(denoiser.comparable(before), after, report.spikes), plot)
        click.echo(f"Wrote {plot}")
