"""The entry point: finds the commands, and turns users' errors into messages."""

from typing import Any

import click

from sigedge.cli import commands
from sigedge.cli.discovery import add_commands
from sigedge.cli.numbers import refuse_wild_numbers
from sigedge.core.errors import SigedgeError

_EXTRA_OF_MODULE = {"torch": "sdk", "onnx": "sdk"} | dict.fromkeys(
    ("padasip", "pcodec", "pysz", "zfpy"), "bench"
)


class _Sigedge(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SigedgeError as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if error.name not in _EXTRA_OF_MODULE:
                raise
            raise click.ClickException(
                f"This command needs {error.name}, which the plain install leaves out. "
                f"In sigedge's source folder, run: pip install '.[{_EXTRA_OF_MODULE[error.name]}]'"
            ) from error


@click.group(cls=_Sigedge, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="sigedge")
def main() -> None:
    """Signal models that run beside the sensor: train, export, run and measure."""


add_commands(main, commands.__name__, commands.__path__)
refuse_wild_numbers(main)
