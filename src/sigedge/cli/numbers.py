"""What every numeric option refuses. click takes nan, inf and 1e400 as floats, even within a range."""

from collections.abc import Callable
from typing import Any

import click

_LARGEST = 1e18  # within 64-bit integers


def refuse_wild_numbers(command: click.Command) -> None:
    """Adds the check to the options of `command` and of all commands below it."""
    for parameter in command.params:
        if isinstance(parameter.type, click.types.FloatParamType | click.types.IntParamType):
            parameter.callback = _checking_before(parameter.callback)
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            refuse_wild_numbers(subcommand)


def _checking_before(callback: Callable[..., Any] | None) -> Callable[..., Any]:
    def check(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
        for number in value if isinstance(value, tuple) else [value]:
            if number is not None and not abs(number) <= _LARGEST:
                raise click.BadParameter(f"{number} is not a number within ±{_LARGEST:g}.")
        return callback(context, parameter, value) if callback else value

    return check
