"""`sigedge install-service`."""

from pathlib import Path

import click


@click.command("install-service")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--print", "prints", is_flag=True, help="Only show the unit.")
def command(folder: Path, prints: bool) -> None:
    """Run the daemon of a deployment FOLDER under systemd. Its install-service.sh calls this."""
    from sigedge.export.service import Service

    service = Service(folder)
    if prints:
        click.echo(service.unit(), nl=False)
        return
    service.install()
    click.echo(f"It runs. See: {service.folder}/venv/bin/sigedge status, and journalctl -u sigedge")
