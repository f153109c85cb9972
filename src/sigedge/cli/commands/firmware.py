"""`sigedge firmware`."""

from pathlib import Path

import click

from sigedge.cli.options import output_option


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@output_option("C header to write.")
def command(config: Path, output: Path) -> None:
    """Write a C header that packs frames as the sources of a CONFIG file read them."""
    from sigedge.export.firmware import write_firmware

    names = write_firmware(config, output)
    click.echo(f"Wrote {output}, with {', '.join(f'{name}_pack' for name in names)}.")
