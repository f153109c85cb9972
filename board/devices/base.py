"""What every source is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AliasChoices, Field

from sigedge.core.arrays import Array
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


class Source(ABC):
    """A device, which one thread reads. After any exception the daemon closes and reopens it."""

    class Settings(Record):
        """The keys of the `source` table. Subclasses add their own."""

        type: str
        rate_hz: Annotated[float, Field(ge=1e-6, le=1e12)] | None = None
        kind: Literal["time", "spectrum", "scans"] | None = None
        names: tuple[str, ...] = ()
        units: tuple[str, ...] | str = ()

        def described_signal(self, usual_kind: Kind | None) -> Signal:
            """What these keys say of the frames."""
            units = (self.units,) if isinstance(self.units, str) else self.units
            width = getattr(self, "channels", 0)
            return Signal(self.kind or usual_kind or "time", width, self.rate_hz, self.names, units)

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

    def __init__(self, settings: Any, kind: Kind | None = None) -> None:
        """Check the settings, without touching the device. `kind` is what the model takes."""
        self.settings = settings
        self.damaged = 0  # lines, frames or files that could not be understood
        self.last_damage = ""
        self.signal = settings.described_signal(kind)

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
