"""`sigedge serve`."""

import logging
import os
from pathlib import Path

import click

from sigedge.cli.display import print_table


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.option("--check", is_flag=True, help="Check the file and its models, and open no device or port.")
def command(config: Path, check: bool) -> None:
    """Run the pipelines of a CONFIG file beside their sensors."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, on the pipelines' cores
    from sigedge.board.daemon import service
    from sigedge.board.daemon.monitor.status import remarks, setup_table

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("sigedge").setLevel(logging.INFO)
    if not check:
        service.serve(config)
        return
    report = service.check(config)
    print_table(*setup_table(report))
    click.echo("\n".join([*remarks(report), "The configuration is valid."]))
