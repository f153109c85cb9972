"""`python -m sigedge.cli`."""

from sigedge.cli.main import main

main(prog_name="sigedge")
