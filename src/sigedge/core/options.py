"""The checking of options and of configuration keys, with errors that name the wrong one."""

import difflib
import reprlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
from pydantic import ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from sigedge.core.errors import SigedgeError
from sigedge.core.records import Record

Section = TypeVar("Section", bound=Record)
Parsed = TypeVar("Parsed", bound="Options")


class Options(Record):
    """The base of each task's options. The API's keywords, the flags and the daemon's keys are its fields.

    Types are strict, so that neither "50" nor True passes for a number. A field's description is its help,
    and its title is the placeholder that the help shows.
    """

    model_config = ConfigDict(strict=True)

    @classmethod
    def parse(cls: type[Parsed], given: Mapping[str, Any]) -> Parsed:
        """The checked options. None stands for the default."""
        if not given:
            return _defaults(cls)
        plain = {name: _plain(value) for name, value in given.items() if value is not None}
        return validated(cls, plain, "", None, "option")


@cache
def _defaults(options: type[Options]) -> Any:
    return validated(options, {}, "", None, "option")


def _plain(value: Any) -> Any:
    """NumPy's numbers become Python's, and lists and arrays become tuples."""
    if hasattr(value, "tolist"):
        return tuple(np.ravel(value).tolist()) if np.ndim(value) else value.item()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple | range) else value


def validated(
    table: type[Section], content: object, where: str, folder: Path | None, noun: str = "key"
) -> Section:
    """`content` as `table`, with paths from `folder`. Errors quote no key's value: it may be secret."""
    try:
        return table.model_validate(content, context=folder)
    except ValidationError as error:
        # A misspelt key is the cause of the missing one.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(filter(None, (where, *(part for part in fault["loc"] if isinstance(part, str)))))
    if fault["type"] == "extra_forbidden":
        raise unknown_key(key, _keys_beside(table, fault["loc"]), noun)
    if fault["type"] == "missing" and isinstance(fault["loc"][-1], str):
        raise SigedgeError(f"The {noun} {key} is missing. Add it.")
    remedy = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if fault["type"] in ("greater_than_equal", "less_than_equal") and key in table.model_fields:
        remedy = f"Give a number {range_of(table.model_fields[key])}"
    found = reprlib.repr(fault["input"]) if noun == "option" else "wrong"
    raise SigedgeError(f"The {noun} {key} is {found}. {remedy}.")


def range_of(field: FieldInfo) -> str:
    """A field's limits, such as "from 2 to 4"; nothing if it has none."""
    limits = {
        name: getattr(one, name) for one in field.metadata for name in ("ge", "le") if hasattr(one, name)
    }
    return f"from {limits['ge']} {'to ' + str(limits['le']) if 'le' in limits else 'up'}" if limits else ""


def unknown_key(key: str, known: Iterable[str], noun: str = "key") -> SigedgeError:
    known = list(known)
    close = difflib.get_close_matches(key.rpartition(".")[2], known, 1)
    remedy = f"Use one of: {', '.join(known)}." if known else "Leave it out."
    return SigedgeError(f"There is no {noun} {key}. " + (f"Did you mean {close[0]}?" if close else remedy))


def _keys_beside(table: type[Record], place: tuple[int | str, ...]) -> list[str]:
    for name in place[:-1]:
        annotation: Any = table.model_fields[str(name)].annotation
        table = (get_args(annotation) or (annotation,))[0]
    return list(table.model_fields)


def pair(value: Any) -> Any:
    """A validator that runs before a field of two numbers, whose own errors would not say that."""
    if not isinstance(value, tuple) or len(value) != 2:
        raise ValueError("Give two numbers, as (100, 400) or 100:400")
    return value
