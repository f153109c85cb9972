"""The START:STOP form of options."""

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
