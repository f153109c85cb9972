"""`sigedge check-gpu`."""

import json
from pathlib import Path

import click

from sigedge.cli.options import POSITIVE, output_option
from sigedge.core.storage import whole_file


@click.command("check-gpu")
@output_option("JSON report to write.")
@click.option("--minutes", type=POSITIVE, default=1.0, help="Of training on the GPU.")
def command(output: Path, minutes: float) -> None:
    """Run CUDA, every built-in on TensorRT, and training on this machine's NVIDIA GPU, and write a report."""
    from sigedge.benchmarks.gpu.check import describe_machine, gpu_steps

    machine, steps = describe_machine(), []
    for step in gpu_steps(minutes):
        steps.append(step)
        last_line = step.output.rpartition("\n")[2] * (step.status != "passed")
        click.echo(f"{step.name}: {step.status}. {last_line}".strip())
        with whole_file(output) as scratch:  # after each, in case the next takes the machine down
            report = {"format_version": 1, **machine, "steps": [one.model_dump() for one in steps]}
            scratch.write_text(json.dumps(report, indent=1), encoding="utf-8")
    click.echo(f"Wrote {output}. It holds none of your data.")
    if failed := [step.name for step in steps if step.status == "failed"]:
        raise click.ClickException(f"These failed: {', '.join(failed)}. The report has their output.")
