"""Two-dimensional arrays of integers, each through the entropy coder that suits its size."""

from sigedge.board.codec.entropy.adaptive import get_adaptive, put_adaptive
from sigedge.board.codec.entropy.neighbours import Layout
from sigedge.board.codec.entropy.tabled import get_tabled, put_tabled
from sigedge.board.codec.entropy.tokens import MAX_TOKENS
from sigedge.board.codec.primitives.wire import Reader, Writer
from sigedge.core.arrays import Array

_TABLED = MAX_TOKENS + 1  # stands where an adaptive plane has its count of tokens
# The tabled coder is several times as fast. But its tables cost bytes, and it needs rows above a value.
_TABLED_FROM_VALUES, _TABLED_FROM_ROWS, _TABLED_FROM_COLUMNS = 3 << 14, 8, 48


def put_plane(out: Writer, plane: Array, layout: Layout | None = None, groups: Array | None = None) -> None:
    """Store integers [rows, columns] within int32.

    `groups` is uint8 of the same shape, from 0 to 7. Values of different groups use different tables.
    """
    layout = layout or Layout(*plane.shape)
    is_broad = layout.rows >= _TABLED_FROM_ROWS and layout.columns >= _TABLED_FROM_COLUMNS
    if is_broad and plane.size >= _TABLED_FROM_VALUES:
        out.count(_TABLED)
        put_tabled(out, plane, layout, groups)
    else:
        put_adaptive(out, plane, layout, groups)


def get_plane(source: Reader, layout: Layout, groups: Array | None = None) -> Array:
    """The int32 [rows, columns] that `put_plane` stored."""
    return (get_tabled if source.skips(_TABLED) else get_adaptive)(source, layout, groups)
