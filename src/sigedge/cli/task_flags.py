"""A task's flags, made from its options."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

import click

from sigedge.cli.numbers import refusing_wild_numbers


class Numbers(click.ParamType):  # type: ignore[type-arg]  # older click cannot subscript it
    """Numbers in the form of `name`, such as LOW:HIGH or A,B,C. One that is left out is `blank`."""

    def __init__(self, name: str, blank: int | None = 0) -> None:
        self.name, self._blank = name, blank

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        parts = [part.strip() for part in value.split(":" if ":" in self.name else ",")]
        try:
            return tuple(
                (int if one.lstrip("-").isdigit() else float)(one) if one else self._blank for one in parts
            )
        except ValueError:
            self.fail(f"{value!r} is not numbers in the form {self.name}.", param, ctx)


class TaskCommand(click.Command):
    """A command with a flag for each field of `options`, which names a class as "module:name".

    They are made when the command is chosen, so that `sigedge --help` imports no task.
    """

    def __init__(self, *arguments: Any, options: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._options = options

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if self._options:
            place = 1 + next(index for index, one in enumerate(self.params) if one.name == "model")
            flags = flags_of(resolve_name(self._options))
            self.params[place:place] = [flag for flag in flags if flag.name != "rate_hz"]  # that is --rate
            self._options = ""
        return super().get_params(ctx)


def flags_of(options: Any) -> Iterator[click.Parameter]:
    """The flags only convert text: the options' own class checks the values, as it does for every caller."""
    for name, field in options.model_fields.items():
        flag, annotation = f"--{name.replace('_', '-')}", field.annotation
        settings: dict[str, Any] = {"help": field.description, "default": field.default}
        if annotation is bool:
            settings["is_flag"] = True
        elif get_origin(annotation) is Literal:
            settings["type"] = click.Choice(get_args(annotation))
        elif field.title:
            settings |= {
                "metavar": field.title,
                "type": str if field.title == "FILE" else Numbers(field.title),
            }
        else:
            settings["type"] = int if int in (annotation, *get_args(annotation)) else float
        yield refusing_wild_numbers(click.Option([flag], **settings))
