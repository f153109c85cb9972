"""Writes docs/commands.md from the commands themselves: python scripts/command_reference.py"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from sigedge.cli.main import main
from sigedge.cli.reading import reading_options

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
READING = click.command()(reading_options(lambda: None)).params

INTRODUCTION = """\
# Commands

<!-- Written by scripts/command_reference.py. Change the commands' own help, and run that. -->

`sigedge COMMAND --help` shows the same, and `sigedge --version` the version. An error names its cause and
remedy, leaves no partial file and exits with 1, or with 2 for a wrong option. Inputs are never overwritten.
An option that takes `FILES` takes all the files after it. `train`, `export` and `demo` need the `sdk` extra,
and `experiment` the `bench` extra too.
"""


def reference() -> str:
    listed = [(f"[`{name}`](#{name})", one.get_short_help_str(200)) for name, one in main.commands.items()]
    parts = [
        INTRODUCTION,
        table(("Command", "Does"), listed),
        "## Reading options\n\nThey settle what a [file](files.md#options) leaves open.\n",
        options_table(READING),
    ]
    # The experiments are for developers, so they come last.
    for name in sorted(main.commands, key=lambda name: name == "experiment"):
        parts += sections(main.commands[name], [name])
    return "\n".join(parts)


def sections(command: click.Command, words: list[str]) -> Iterator[str]:
    yield f"{'#' * (len(words) + 1)} {' '.join(words)}\n\n{' '.join((command.help or '').split())}\n"
    if isinstance(command, click.Group):
        for name, subcommand in sorted(command.commands.items()):
            yield from sections(subcommand, [*words, name])
        return
    reading = {one.name for one in READING}
    options = [one for one in command.params if isinstance(one, click.Option) and one.name not in reading]
    usage = [spelled(one) for one in command.params if isinstance(one, click.Argument) or one.required]
    yield f"    sigedge {' '.join(words + usage)}\n"
    if options:
        yield options_table(options)
    if any(one.name in reading for one in command.params):
        yield "It also takes the [reading options](#reading-options).\n"


def spelled(parameter: click.Parameter) -> str:
    """As it stands in a command line."""
    name = parameter.metavar or str(parameter.name).upper()
    if isinstance(parameter, click.Option):
        return f"{parameter.opts[0]} {name}"
    name += "..." if parameter.nargs < 0 else ""
    return name if parameter.required else f"[{name.strip('[]')}]"


def options_table(options: Iterable[click.Parameter]) -> str:
    rows = []
    for option in options:
        facts = option.to_info_dict()
        flags = ", ".join(f"`{flag}`" for flag in option.opts + option.secondary_opts)
        default = facts["default"]
        if facts["is_flag"]:
            default = f"`{option.opts[0]}`" if default is True else None
        shown = "required" if option.required else f"{default:g}" if isinstance(default, float) else default
        takes = "" if facts["is_flag"] else accepted(option)
        rows.append((flags, takes, "" if shown is None else str(shown), facts["help"] or ""))
    return table(("Option", "Takes", "Default", "Meaning"), rows)


def accepted(option: click.Parameter) -> str:
    facts = option.type.to_info_dict()
    if "choices" in facts:
        return ", ".join(f"`{choice}`" for choice in facts["choices"])
    kind = {"Float": "number", "Int": "whole number"}.get(facts["param_type"].removesuffix("Range"))
    words = [kind or option.metavar or facts["name"]]
    if facts.get("min") is not None:
        words.append(f"{'over' if facts['min_open'] else 'from'} {facts['min']:,.10g}")
    if facts.get("max") is not None:
        words.append(f"{'to under' if facts['max_open'] else 'to'} {facts['max']:,.10g}")
    return " ".join(words) + (", repeatable" if option.multiple else "")


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
