"""The figure that every plot is drawn on. Names from the data stay text on it, in any script."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

_LONGEST_NAME = 40

# matplotlib's own font has no Chinese. A browser finds a font by itself; a PNG needs one of these.
_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Micro Hei", "PingFang SC", "Microsoft YaHei")

_STYLE: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", *sorted(set(get_font_names()) & set(_CJK_FONTS)), "sans-serif"],
    "font.size": 9,
    "text.parse_math": False,  # A name may hold $.
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.2,
    "svg.fonttype": "none",  # Text, not outlines.
    "svg.hashsalt": "foldboost",
}


@contextmanager
def _styled() -> Iterator[None]:
    with mpl.rc_context(_STYLE):
        yield


class Plot(Figure):
    """A matplotlib figure that shows itself in a notebook, with no need of pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with _styled():
            super().savefig(*args, **kwargs)

    def svg(self) -> str:
        """One <svg> element that refers to nothing outside itself."""
        text = io.StringIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            self.savefig(text, format="svg", dpi=150, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        return "<svg" + text.getvalue().split("<svg", 1)[1]

    def _repr_svg_(self) -> str:
        return self.svg()


@contextmanager
def drawing(title: str, x: str = "", y: str = "", bars: int = 0) -> Iterator[tuple[Plot, Axes]]:
    """A figure and its axes, tall enough for that many bars."""
    with _styled():
        figure = Plot(figsize=(6, max(4, 1 + 0.2 * bars)), layout="constrained")
        axes = figure.add_subplot(title=title, xlabel=x, ylabel=y)
        yield figure, axes


def shown(name: str) -> str:
    """A name on one line, and short enough to leave room for the plot."""
    line = "".join(letter if letter.isprintable() else " " for letter in name)
    return line if len(line) <= _LONGEST_NAME else line[: _LONGEST_NAME - 1] + "…"


def name_rows(axes: Axes, names: list[str]) -> None:
    """Labels rows 0, 1 and so on, from the top."""
    axes.set_yticks(range(len(names)), [shown(name) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
