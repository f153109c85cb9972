"""`sigedge status`."""

import json

import click

from sigedge.cli.display import print_table


@click.command()
@click.argument("address", default="127.0.0.1")
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
def command(address: str, as_json: bool) -> None:
    """Show how the daemon at ADDRESS (HOST or HOST:PORT) is doing. Exits with 1 unless it is healthy."""
    from sigedge.board.daemon.monitor.status import fetch_report, progress_table, remarks, setup_table

    report = fetch_report(address)
    if as_json:
        click.echo(json.dumps(report, indent=1))
    else:
        health = "healthy" if report["healthy"] else "not healthy"
        click.echo(f"{report['host']}: {report['state']} and {health}, up {report['uptime_s']:,.0f} s")
        for table in (setup_table, progress_table):
            click.echo()
            print_table(*table(report))
        for line in remarks(report):
            click.echo(line)
    if not report["healthy"]:
        raise SystemExit(1)
