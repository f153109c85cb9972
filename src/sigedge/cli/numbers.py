"""What every numeric option refuses. click takes nan, inf and 1e400 as floats, even within a range."""

from typing import Any

import click

_LARGEST = 1e18  # within 64-bit integers


def refuse_wild_numbers(command: click.Command) -> None:
    """Adds the check to the options of `command` and of all commands below it."""
    for parameter in command.params:
        refusing_wild_numbers(parameter)
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            refuse_wild_numbers(subcommand)


def refusing_wild_numbers(option: click.Parameter) -> click.Parameter:
    callback = option.callback

    def check(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
        for number in value if isinstance(value, tuple) else [value]:
            if number is not None and not abs(number) <= _LARGEST:
                raise click.BadParameter(f"{number} is not a number within ±{_LARGEST:g}.")
        return callback(context, parameter, value) if callback else value

    if isinstance(option.type, click.types.FloatParamType | click.types.IntParamType):
        option.callback = check
    return option
