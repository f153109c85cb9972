"""Writes the files that follow from the code: python scripts/generate.py"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name

import click
import tomli

from sigedge.benchmarks.harness import SUITES, suite
from sigedge.board.pipeline.steps import STEPS
from sigedge.board.tasks import RUNNERS, builtin_paths
from sigedge.cli.data_files import reading_options
from sigedge.cli.main import main
from sigedge.core.bundle import read_bundle
from sigedge.core.options import Options, range_of
from sigedge.core.signal import KIND_NAMES

ROOT = Path(__file__).parents[1]
READING = click.command()(reading_options(lambda: None)).params

INTRODUCTION = """\
# Commands

<!-- Written by scripts/generate.py. Change the commands' own help, and run that. -->

`sigedge COMMAND --help` shows the same, and `sigedge --version` the version. An error names its cause and
remedy, leaves no partial file and exits with 1, or with 2 for a wrong option. Inputs are never overwritten.
An option that takes `FILES` takes all the files after it. `train`, `export` and `demo` need the `sdk` extra,
and `bench --suite` the `bench` extra too.
"""
OPTIONS_INTRODUCTION = """\
# Options

<!-- Written by scripts/generate.py. Change the options' own classes, and run that. -->

A model's options are the keywords of its calls, the flags of its command, and the keys of its entry in a
[pipeline](pipelines.md). Types are strict everywhere: neither `"50"` nor `true` is a number.
"""


def reference() -> str:
    listed = [(f"[`{name}`](#{name})", one.get_short_help_str(200)) for name, one in main.commands.items()]
    parts = [
        INTRODUCTION,
        table(("Command", "Does"), listed),
        "## Reading options\n\nThey settle what a [file](files.md#options) leaves open.\n",
        options_table(READING),
    ]
    for name in sorted(main.commands):
        parts += sections(main.commands[name], [name])
    suites = [(f"`{name}`", " ".join(suite(name).__doc__.split())) for name in SUITES]
    return "\n".join(
        [*parts, "## Suites\n\nFor `sigedge bench --suite`.\n", table(("Suite", "Measures"), suites)]
    )


def options_reference() -> str:
    parts = [OPTIONS_INTRODUCTION]
    tasks = {name: resolve_name(runner.model).Options for name, runner in RUNNERS.items()}
    for options in dict.fromkeys(tasks.values()):
        builtins = [
            name
            for name, path in builtin_paths().items()
            if tasks[read_bundle(path).manifest.runner] is options
        ]
        parts += [f"## Models like {', '.join(f'`{name}`' for name in builtins)}\n", fields_table(options)]
    for name, step in STEPS.items():
        takes = " or ".join(KIND_NAMES[kind] for kind in step.takes)
        parts.append(f"## {name}\n\n{step.__doc__} It takes {takes}.\n")
        parts += [fields_table(step)] if step.model_fields else []
    return "\n".join(parts)


def fields_table(options: type[Options]) -> str:
    rows = []
    for name, field in options.model_fields.items():
        default = "required" if field.is_required() else "" if field.default is None else str(field.default)
        rows.append((f"`{name}`", range_of(field), default, field.description))
    return table(("Option", "Range", "Default", "Meaning"), rows)


def wheel_contents() -> str:
    """Every file that pyproject.toml puts into a package."""
    setup = tomli.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    source = ROOT / "src" / "sigedge"
    paths = [
        path
        for package in setup["packages"]
        for pattern in ("*.py", *setup["package-data"].get(package, ()))
        for path in source.joinpath(*package.split(".")[1:]).glob(pattern)
    ]
    names = {"export/wheel_contents.txt", *(path.relative_to(source).as_posix() for path in paths)}
    return "".join(f"{name}\n" for name in sorted(names))


def sections(command: click.Command, words: list[str]) -> Iterator[str]:
    yield f"{'#' * (len(words) + 1)} {' '.join(words)}\n\n{' '.join((command.help or '').split())}\n"
    if isinstance(command, click.Group):
        for name, subcommand in sorted(command.commands.items()):
            yield from sections(subcommand, [*words, name])
        return
    reading = {one.name for one in READING}
    params = command.get_params(click.Context(command))[:-1]  # all but --help
    options = [one for one in params if isinstance(one, click.Option) and one.name not in reading]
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


FILES = {
    "docs/commands.md": reference,
    "docs/options.md": options_reference,
    "export/wheel_contents.txt": wheel_contents,
}

if __name__ == "__main__":
    for name, make in FILES.items():
        (ROOT / name).write_text(make(), encoding="utf-8")
