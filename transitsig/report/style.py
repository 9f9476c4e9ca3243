"""The look that all pages share."""

import io
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from transitsig.core.arrays import Floats
from transitsig.report.numbers import with_minus

PAGE_INCHES = (11, 8.5)
INK, MUTED, POINTS, FAINT, WARNING = "#1a1a1a", "#666666", "#b0b6bd", "#d3d7db", "#c1272d"
# After Okabe and Ito: told apart with any kind of colour vision.
_SIGNAL_COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#7a5195",
    "#8c8c00",
)

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "text.color": INK,
    "axes.linewidth": 0.6,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.labelpad": 3,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.2,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "ytick.right": True,
    "savefig.dpi": 170,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


def styled() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", STYLE])


class Page(Figure):
    """Keeps its look wherever it is drawn, and shows in a notebook without pyplot."""

    def draw(self, renderer: Any) -> None:
        with styled():  # ticks are made only now
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def signal_colour(number: int) -> str:
    return _SIGNAL_COLOURS[(number - 1) % len(_SIGNAL_COLOURS)]


def new_page(title: str, subtitle: str) -> Figure:
    page = Page(figsize=PAGE_INCHES)
    # A star's name is the user's text: $ and \ in it are not mathematics.
    page.text(0.07, 0.955, title, size=14, weight="bold", parse_math=False)
    page.text(0.07, 0.932, subtitle, size=8.5, color=MUTED, parse_math=False)
    return page


def split(
    cell: SubplotSpec, rows: int, columns: int, share: str = "", **spacing: Any
) -> list[Axes]:
    """Panels that fill one cell of a page's grid. They may share their x or y axis."""
    grid = cell.subgridspec(rows, columns, **spacing)
    return list(grid.subplots(sharex=share == "x", sharey=share == "y", squeeze=False).flat)


def draw_points(axes: Axes, x: Floats, y: Floats, colour: str = POINTS, **options: Any) -> None:
    """Smaller as they grow in number, and as pixels, which keeps a PDF light."""
    size = options.pop("size", 2.6 if len(x) < 500 else 1.6 if len(x) < 10_000 else 0.9)
    options.setdefault("zorder", 1)
    axes.plot(x, y, "o", color=colour, ms=size, mew=0, rasterized=True, **options)


def draw_errors(axes: Axes, x: Floats, y: Floats, error: Floats, colour: str = INK) -> None:
    size = 2.8 if len(x) < 100 else 1.8
    axes.errorbar(x, y, error, fmt="o", color=colour, ms=size, mew=0, elinewidth=size / 4, zorder=2)


def draw_absence(axes: Axes, reason: str) -> None:
    axes.text(0.5, 0.5, reason, ha="center", va="center", color=MUTED, transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def caption(axes: Axes, text: str, colour: str = INK) -> None:
    axes.set_title(with_minus(text), loc="right", weight="normal", size=7.5, color=colour)


def legend_above(axes: Axes, **options: Any) -> None:
    """On the title's line, where it hides no data."""
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, ncols=12, **options)
