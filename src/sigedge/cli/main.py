"""The entry point: finds the commands, and turns users' errors into messages."""

import re
import shlex
import warnings
from typing import Any

import click

from sigedge.cli import commands
from sigedge.cli.discovery import add_commands
from sigedge.cli.numbers import refuse_wild_numbers
from sigedge.core.errors import OtherRunsWarning, SigedgeError


class _Sigedge(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        warnings.simplefilter("ignore", OtherRunsWarning)  # commands print a recording's notes
        try:
            return super().invoke(ctx)
        except SigedgeError as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if not (remedy := _installing(error.name)):
                raise
            raise click.ClickException(
                f"This command needs {error.name}, which the plain install leaves out. {remedy}"
            ) from error


def _installing(module: str | None) -> str:
    """How to add the extra that holds `module`, wherever sigedge came from; nothing if none holds it."""
    from importlib.metadata import requires

    for extra in ("sdk", "bench"):
        wanted = [
            one.partition(";")[0] for one in requires("sigedge") or () if re.search(f"extra == .{extra}", one)
        ]
        if any(re.match(rf"{module}\b", one) for one in wanted):
            return f"Add the {extra} extra: pip install {shlex.join(wanted)}"
    return ""


@click.group(cls=_Sigedge, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="sigedge")
def main() -> None:
    """Signal models that run beside the sensor: train, export, run and measure."""


add_commands(main, commands.__name__, commands.__path__)
refuse_wild_numbers(main)
