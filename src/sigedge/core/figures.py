"""The look of every figure, and its way to a file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from sigedge.core.errors import SigedgeError
from sigedge.core.storage import PathLike, whole_file


def check_plot_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise SigedgeError(f"Cannot plot to {path}. Name a .png, .svg or .pdf file.")


def save_figure(figure: Figure, path: PathLike) -> None:
    with whole_file(path) as scratch:
        figure.savefig(scratch, dpi=110)


def png_bytes(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90)
    return buffer.getvalue()


@contextmanager
def plain_style() -> Iterator[None]:
    """Users' names stay text: matplotlib would read dollar signs as mathematics."""
    style: Any = {
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.size": 9,
    }
    with matplotlib.rc_context(style):
        yield
