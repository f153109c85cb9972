"""The arrays of a file, as they are stored."""

from dataclasses import dataclass, field

from sigedge.core.arrays import Array
from sigedge.core.recording import texts
from sigedge.io.table.settings import stated_rate_hz


@dataclass(frozen=True, eq=False)
class Variables:
    """Numbers or text of any rank, under names such as 'group/name'."""

    arrays: dict[str, Array]
    attributes: dict[str, dict[str, Array]] = field(default_factory=dict)  # by owner; "" is the file
    main: str = ""  # the array of samples
    unkept: tuple[str, ...] = ()  # what else the file holds, in words

    @property
    def values(self) -> Array:
        return self.arrays[self.main]

    @property
    def rate_hz(self) -> float | None:
        return stated_rate_hz(self.settings(self.main))

    def settings(self, name: str) -> dict[str, str]:
        """The single values that apply to an array: its own first, then its group's and the file's."""
        found: dict[str, str] = {}
        for owner in lineage(name):
            beside = {
                leaf(key): one for key, one in self.arrays.items() if one.size == 1 and parent(key) == owner
            }
            for key, value in (beside | self.attributes.get(owner, {})).items():
                if value.size == 1:
                    found.setdefault(key, texts(value)[0])
        return found


def leaf(name: str) -> str:
    return name.rpartition("/")[2]


def parent(name: str) -> str:
    return name.rpartition("/")[0]


def lineage(name: str) -> list[str]:
    """'a/b' gives 'a/b', 'a' and ''."""
    return [name, *lineage(parent(name))] if name else [""]


def fields_apart(name: str, values: Array) -> dict[str, Array]:
    """An array of records as one array for each field."""
    if values.dtype.names is None:
        return {name: values}
    parts = (fields_apart(f"{name}/{key}".lstrip("/"), values[key]) for key in values.dtype.names)
    return {key: one for part in parts for key, one in part.items()}


def beside_samples(variables: Variables, held: tuple[str, ...] = ()) -> list[str]:
    """In words, all but the main array and the arrays and attributes called `held`."""
    others = [f"the variable {name!r}" for name in variables.arrays if name not in (variables.main, *held)]
    keys = [key for attributes in variables.attributes.values() for key in attributes]
    return others + [f"the attribute {key!r}" for key in keys if key not in held]
