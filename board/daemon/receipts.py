"""Which input is safe, because every sink has stored its results."""

from collections import deque
from collections.abc import Sequence

from sigedge.board.daemon.sinks.base import Store


class Receipts:
    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores, self._confirmed = stores, 0
        self._awaited: deque[tuple[int, list[int]]] = deque()  # frames, and what each store had accepted then

    @property
    def waits_for_room(self) -> bool:
        return any(store.waits_for_room for store in self._stores)

    def confirmed(self, finished_frames: int) -> int:
        """How many frames are safe, now that the sinks have been given the results of that many."""
        latest = self._awaited[-1][0] if self._awaited else self._confirmed
        # A store that was stopped while it waited has turned blocks away.
        if finished_frames > latest and not self.waits_for_room:
            self._awaited.append((finished_frames, [store.accepted for store in self._stores]))
        while self._awaited and all(
            store.stored >= accepted
            for store, accepted in zip(self._stores, self._awaited[0][1], strict=True)
        ):
            self._confirmed = self._awaited.popleft()[0]
        return self._confirmed
