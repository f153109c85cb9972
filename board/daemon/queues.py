"""The bounded queue between two threads."""

import threading
from collections import deque

from sigedge.board.pipeline.blocks import Block

_BLOCK_BYTES = 400  # what Python spends on a block, however few its frames


def cost_bytes(block: Block) -> int:
    return block.size_bytes + _BLOCK_BYTES


class BlockQueue:
    """Holds at most `capacity_bytes`, or one block of any size."""

    def __init__(self, capacity_bytes: float) -> None:
        self.size_bytes = 0
        self._capacity_bytes = capacity_bytes
        self._blocks: deque[Block] = deque()
        self._closed = False
        self._changed = threading.Condition()
        self._enough, self._enough_bytes = threading.Event(), capacity_bytes

    @property
    def ended(self) -> bool:
        return self._closed and not self._blocks

    def put(self, block: Block, wait_s: float = 0) -> bool:
        """Whether there was room within `wait_s`."""
        cost = cost_bytes(block)
        with self._changed:
            if not self._changed.wait_for(
                lambda: not self.size_bytes or self.size_bytes + cost <= self._capacity_bytes, wait_s
            ):
                return False
            self._blocks.append(block)
            self.size_bytes += cost
            if self.size_bytes >= self._enough_bytes:
                self._enough.set()
            self._changed.notify_all()
        return True

    def take(self, wait_s: float, most_bytes: float = float("inf")) -> list[Block]:
        """The oldest blocks, stopping once they pass `most_bytes`; none if none comes within `wait_s`."""
        taken: list[Block] = []
        with self._changed:
            self._changed.wait_for(lambda: self._blocks or self._closed, wait_s)
            before_bytes = self.size_bytes
            while self._blocks and before_bytes - self.size_bytes < most_bytes:
                taken.append(self._blocks.popleft())
                self.size_bytes -= cost_bytes(taken[-1])
            self._changed.notify_all()
        return taken

    def gather(self, wait_s: float, enough_bytes: float) -> None:
        """Let blocks pile up for `wait_s`, without waking for each."""
        self._enough_bytes = min(enough_bytes, self._capacity_bytes / 4)
        self._enough.clear()
        if self.size_bytes < self._enough_bytes and not self._closed:
            self._enough.wait(wait_s)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._enough.set()
            self._changed.notify_all()
