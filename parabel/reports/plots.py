"""Plots, as images that a page holds inside itself."""

import base64
import io
from collections.abc import Callable, Sequence

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from parabel.reports.markup import Html, tag

COLOURS = "#2358d0", "#d55e00", "#00875f", "#b0569a", "#8a6d00", "#2f9bd6", "#596273"
MARKERS = "osD^vPX"

_INCHES = 4.6, 3.2  # small, so that its text can be read on a phone
_LOG_SPAN = 20
_STYLE = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": "#e0e3e9",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "svg.hashsalt": "parabel",
    "text.parse_math": False,
}


def plot(x_title: str, y_title: str, draw: Callable[[Axes], object]) -> Html:
    """The user's own matplotlib settings have no effect on it."""
    with matplotlib.style.context(["default", _STYLE]):
        figure, image = Figure(_INCHES, layout="constrained"), io.BytesIO()
        axes = figure.add_subplot(xlabel=x_title, ylabel=y_title)
        draw(axes)
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return tag("img", src=source, alt=f"A plot of {y_title} against {x_title}")


def fit_x(axes: Axes, values: Sequence[float]) -> None:
    """Make the x axis logarithmic if these positive values are far apart."""
    if max(values) > _LOG_SPAN * min(values):
        axes.set_xscale("log")
        steps = (1.0,) if max(values) > 200 * min(values) else (1.0, 2.0, 5.0)
        axes.xaxis.set_major_locator(LogLocator(subs=steps))
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.xaxis.set_minor_formatter(NullFormatter())


def legend(axes: Axes, n_columns: int) -> None:
    """Above the plot, where it hides nothing."""
    axes.figure.legend(
        loc="outside upper center", ncols=n_columns, columnspacing=1, handlelength=1.4
    )
