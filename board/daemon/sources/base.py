"""What every source is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, Field

from sigedge.board.journal.blocks import Signal, SignalKind
from sigedge.core.arrays import Array
from sigedge.core.bundle import Record
from sigedge.core.errors import SigedgeError

WAIT_S = 0.1  # the longest that `read` should wait for data
MAX_WIDTH = 1 << 20
Width = Annotated[int, Field(ge=1, le=MAX_WIDTH, validation_alias=AliasChoices("channels", "points"))]


@dataclass(frozen=True, eq=False)
class Frames:
    """Frames as a device sent them."""

    values: Array  # [frames, channels or points]
    marks: Array | None = None  # the device's counter or clock: one a frame, or one a packet of equal frames
    lost: int = 0  # how many frames seem to be missing just before these; `marks` overrule it
    time_s: float | None = None  # of the first frame since 1970, if not now
    arrived_s: float | None = None  # on the monotonic clock, if not now


def completed(signal: Signal, width: int) -> Signal:
    """`signal` with `width`, and with as many names and units as that takes."""
    count = width if signal.kind == "time" else 1
    units = signal.units * count if len(signal.units) == 1 else signal.units
    if signal.names and (len(signal.names) != width or signal.kind != "time"):
        raise SigedgeError(f"names must be one for each of the {width} channels of a time series.")
    if units and len(units) != count:
        raise SigedgeError(f"units has {len(units)} entries. Give one, or one for each channel.")
    return replace(signal, width=width, units=units)


class Source(ABC):
    """A device. The daemon calls it from one thread, and after any exception closes and reopens it."""

    class Settings(Record):
        """The keys of the `source` table. Subclasses add their own."""

        type: str
        rate_hz: Annotated[float, Field(ge=1e-6, le=1e12)] | None = None
        kind: SignalKind | None = None
        names: tuple[str, ...] = ()
        units: tuple[str, ...] | str = ()

        def claims(self) -> list[str]:
            """What no other source or sink may use."""
            return []

    live = True  # whether data is lost unless it is read in time
    timed = True  # whether frames come at the pace of a sensor, so that their latency means something
    ordered = True  # False where packets can overtake each other
    knows_losses = False  # True where `Frames.lost` is complete without marks
    waits_for_room = False  # whether a full disk holds it up, where otherwise frames are lost
    dtype: np.dtype[Any] = np.dtype(np.float64)  # for warming the model
    mark_bits = 64  # marks wrap round at 2 ** mark_bits
    mark_step = 1  # by how much a counter rises from one mark to the next
    mark_tick_s: float | None = None  # the unit of marks that are timestamps

    def __init__(self, settings: Any, kind: SignalKind | None = None) -> None:
        """Check the settings, without touching the device. `kind` is what the model takes."""
        self.settings = settings
        self.damaged = 0  # lines, frames or files that could not be understood
        self.last_damage = ""
        units = (settings.units,) if isinstance(settings.units, str) else settings.units
        width = getattr(settings, "channels", 0)
        self.signal = Signal(settings.kind or kind or "time", width, settings.rate_hz, settings.names, units)

    def pace(self, longest_nap_s: float, missing_frames: Callable[[], int]) -> None:  # noqa: B027 - optional
        """Told once: how long `read` may look away, and how many frames the next result lacks at any time."""

    def open(self) -> None:  # noqa: B027
        """Connect. Raise OSError while the device is away."""

    @abstractmethod
    def read(self) -> Frames | Sequence[Frames] | None:
        """What has arrived, after waiting about WAIT_S at most. Raise EOFError at the end of all data."""

    def rest(self) -> Sequence[Frames]:
        """Whatever is held back when the connection ends."""
        return []

    def commit(self, older_than_s: float) -> None:  # noqa: B027
        """The sinks have stored what was read that long ago. The last call comes from another thread."""

    def close(self) -> None:  # noqa: B027
        """Disconnect. Also called after an `open` that failed."""

    def release(self) -> None:  # noqa: B027
        """Free what outlives a connection. Called once, at the end."""
