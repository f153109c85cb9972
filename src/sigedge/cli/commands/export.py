"""`sigedge export`."""

from pathlib import Path
from typing import Any

import click

from sigedge.cli.data_files import read_data, reading_options
from sigedge.cli.display import print_table, progress_bar
from sigedge.cli.options import POSITIVE, output_option


@click.command()
@click.argument("model")
@output_option("Folder to write.")
@click.option(
    "--target",
    type=click.Choice(["jetson", "cpu"]),
    default="jetson",
    help="cpu is any machine that runs ONNX Runtime.",
)
@click.option(
    "--precision",
    type=click.Choice(["auto", "fp32", "fp16", "int8"]),
    default="auto",
    help="auto keeps every precision that passes, and the board picks the fastest.",
)
@click.option(
    "--data",
    multiple=True,
    metavar="FILE",
    help="A recording to calibrate and score on; may be repeated. Without any, signals are simulated.",
)
@click.option(
    "--calibration",
    type=click.Choice(["minmax", "percentile", "entropy"]),
    default="minmax",
    help="How INT8 picks the range of each activation.",
)
@click.option("--budget-ms", type=POSITIVE, help="Time allowed for one real-time step on the board.")
@click.option(
    "--wheels",
    type=click.Choice(["jetpack6", "jetpack7", "this-machine"]),
    help="Carry all packages that such a board needs, so that it installs without a network.",
)
@reading_options
def command(model: str, output: Path, data: tuple[str, ...], reading: dict[str, Any], **options: Any) -> None:
    """Write MODEL, or a daemon's .toml with all its models, as a folder to copy to a board."""
    from sigedge.export.deploy import export

    recordings, remarks = read_data(data, reading), list[str]()
    with progress_bar("Exporting") as progress:
        options |= {"recordings": recordings, "progress": progress}
        if model.lower().endswith(".toml"):
            from sigedge.export.pipelines import export_config

            deployments, remarks = export_config(model, output, **options)
        else:
            deployments = {"": export(model, output, **options)}
    for name, deployment in deployments.items():
        scored = (
            "Scored on held-out parts of your data."
            if deployment.recordings
            else "Scored on simulated signals."
        )
        click.echo(f"{name}: {scored}" if name else scored)
        print_table(*deployment.table())
        for line in deployment.remarks():
            click.echo(line)
    for line in remarks:
        click.echo(line)
    click.echo(f"Wrote {output}. Copy it to the board, and run its install.sh there.")
