"""Options that hold several numbers."""

from typing import Any

import click


class Span(click.ParamType):  # type: ignore[type-arg]  # older click cannot subscript it
    """Two whole numbers, either of which may be left out, as in a Python slice."""

    name = "START:STOP"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> slice:
        try:
            start, stop = (int(end) if end else None for end in value.split(":"))
        except ValueError:
            self.fail(
                f"{value!r} is not two whole numbers with a colon between them, such as 100:400.", param, ctx
            )
        return slice(start, stop)


class Numbers(click.ParamType):  # type: ignore[type-arg]
    """Real numbers with `separator` between them."""

    def __init__(self, name: str, separator: str, example: str) -> None:
        self.name, self._separator, self._example = name, separator, example

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, ...]:
        try:
            return tuple(float(one) for one in value.split(self._separator))
        except ValueError:
            self.fail(f"{value!r} is not of the form {self._example}.", param, ctx)
