"""What every source is."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AliasChoices, Field, PositiveFloat

from sigedge.board.devices.axis import Axis, ConfiguredAxis
from sigedge.board.pipeline.blocks import Block
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.recording import Column
from sigedge.core.records import Record
from sigedge.core.signal import Kind, Signal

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
    stamps_s: Array | None = None  # the device's timestamps, one for each mark, where they may be Unix time
    carried: tuple[Column, ...] = ()  # what else it sent with each mark, or each frame if it has none


# A source that reads files knows all about their frames, and gives whole blocks.
Arrived = Frames | Block | Sequence[Frames | Block] | None


def new_numbering() -> str:
    return uuid.uuid4().hex[:12]


def with_gaps(values: Array, gap_values: Sequence[float]) -> Array:
    """With NaN in place of `gap_values`. If there are any, whole numbers become floats that hold them."""
    if not gap_values:
        return values
    floats = values.astype(np.promote_types(values.dtype, np.float32))
    floats[np.isin(floats, np.array(gap_values).astype(floats.dtype))] = np.nan
    return floats


class Source(ABC):
    """A device, which one thread reads. After any exception the daemon closes and reopens it."""

    class Settings(Record):
        """The keys of the `source` table. Subclasses add their own."""

        type: str
        rate_hz: Annotated[float, Field(ge=1e-6, le=1e12)] | None = None
        kind: Literal["time", "spectrum", "scans"] | None = None
        names: tuple[str, ...] = ()
        units: tuple[str, ...] | str = ()
        axis: ConfiguredAxis = None
        axis_unit: str = ""
        gap_values: tuple[float, ...] = ()  # what the sensor sends when it has no reading, as without a lock
        silence_s: PositiveFloat | None = None  # without a frame for that long, it counts as away

        def described_signal(self, usual_kind: Kind | None) -> Signal:
            """What these keys say of the frames."""
            units = (self.units,) if isinstance(self.units, str) else self.units
            kind = self.kind or ("spectrum" if isinstance(self.axis, Axis) else usual_kind) or "time"
            return self.with_axis(Signal(kind, getattr(self, "channels", 0), self.rate_hz, self.names, units))

        def with_axis(self, signal: Signal) -> Signal:
            """`signal` with the configured axis, once its width is known."""
            if not isinstance(self.axis, Axis):  # a driver may have its own key of that name
                return replace(signal, axis_unit=self.axis_unit or signal.axis_unit)
            if signal.kind != "spectrum":
                raise SigedgeError("Only spectra have an axis. Leave out axis or kind.")
            places = self.axis.places(signal.width) if signal.width else ()
            return replace(signal, axis=places, axis_unit=self.axis_unit or self.axis.unit)

        def claims(self) -> list[str]:
            """What no other source or sink may use."""
            return []

        def written_folders(self) -> list[Path]:
            """Those that the daemon must be able to write into."""
            return []

    live = True  # whether data is lost unless it is read in time
    timed = True  # whether frames come at the pace of a sensor, so that their latency means something
    ordered = True  # False where packets can overtake each other
    knows_losses = False  # True where `Frames.lost` is complete without marks
    resumes = False  # whether it waits for sinks that are full, and a restart brings what was not committed
    has_raw_stamps = False  # True where `Frames.stamps_s` may as well count from anything
    dtype: np.dtype[Any] = np.dtype(np.float64)  # for warming the model
    mark_bits = 64  # marks wrap round at 2 ** mark_bits
    mark_step = 1  # by how much a counter rises from one mark to the next
    mark_tick_s: float | None = None  # the unit of marks that are timestamps

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        """Check the settings, without touching the device. `kind` is what the model takes."""
        self.settings = settings
        self.damaged = 0  # lines, frames or files that could not be understood
        self.last_damage = ""
        self.vanished_frames = 0  # that an earlier start had read, and that cannot be read again
        self.absence = ""  # says so while it is open, and yet no device is there
        self.check: Callable[[Signal], object] = lambda signal: None  # raises for what the stages refuse
        self.signal = settings.described_signal(kind)

    def pace(self, longest_nap_s: float, missing_frames: Callable[[], int]) -> None:  # noqa: B027 - optional
        """Told once: how long `read` may look away, and how many frames the next result lacks at any time."""

    def open(self) -> None:  # noqa: B027
        """Connect. Raise OSError while the device is away."""

    @abstractmethod
    def read(self) -> Arrived:
        """What has arrived, after waiting about WAIT_S at most. Raise EOFError at the end of all data."""

    def rest(self) -> Sequence[Frames | Block]:
        """Whatever is held back when the connection ends."""
        return []

    def commit(self, frames: int) -> None:  # noqa: B027
        """The sinks have stored the results of that many frames, from the start. Another thread calls it."""

    def close(self) -> None:  # noqa: B027
        """Disconnect. Also called after an `open` that failed."""

    def release(self) -> None:  # noqa: B027
        """Free what outlives a connection. Called once, at the end."""
