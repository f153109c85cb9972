"""`sigedge experiment daemon`."""

import click

from sigedge.cli.display import print_table, progress_bar


@click.command()
@click.option("--minutes", type=click.FloatRange(0.01, 600), default=10.0, help="Length of the paced run.")
@click.option(
    "--step-s", type=click.FloatRange(0, 600), default=10.0, help="At each higher rate; 0 for none."
)
def command(minutes: float, step_s: float) -> None:
    """Feed the daemon three paced instruments at once, then raise their rates until it loses frames."""
    from sigedge.benchmarks.daemon import rising_speeds, run_paced
    from sigedge.board.deployment.host import describe_host

    with progress_bar("Running") as progress:
        figures = run_paced(60 * minutes, progress=progress)
    click.echo(f"Machine: {describe_host()}. Times in ms, from the sender's write to the subscriber's read.")
    rows = []
    for one in figures.pipelines:
        overhead_ms = one.p50_ms - one.bare_call_ms
        times = (
            one.p50_ms,
            one.p99_ms,
            one.max_ms,
            one.own_p99_ms,
            one.bare_call_ms,
            overhead_ms,
            one.delay_ms,
        )
        rows.append(
            (one.load, f"{one.frames:,}", f"{one.unprocessed_frames:,}", *(f"{x:.2f}" for x in times))
        )
    timings = ("p50", "p99", "max", "daemon's p99", "bare call", "overhead", "model's delay")
    print_table(("load", "frames", "unprocessed", *timings), rows)
    memory_mb = figures.memory_mb
    fifths = ", ".join(f"{memory_mb[(len(memory_mb) - 1) * part // 5]:.0f}" for part in range(1, 6))
    click.echo(f"Memory after each fifth: {fifths} MB; at most {max(memory_mb):.0f} MB.")
    click.echo(f"CPU: {figures.cores:.2f} cores, against {figures.bare_cores:.2f} for the bare calls.")
    for speed, faster in rising_speeds(step_s) if step_s else ():
        outcome = "holds" if faster.loses_nothing else "loses frames"
        click.echo(
            f"At {speed:g} x: {outcome}, worst p99 {faster.worst_p99_ms:.1f} ms, {faster.cores:.2f} cores."
        )
