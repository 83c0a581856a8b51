"""One cascade's chart, as in the SEISMIC talk: its reposts, its infectiousness and its forecasts."""

import numpy as np
import polars as pl
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

from streamproc.arrays import Floats
from streamproc.evaluation.charts import GUIDE, Charts
from streamproc.messages.events import UNKNOWN
from streamproc.models import seismic
from streamproc.models.interface import Observation

STEPS = 96
WINDOWS_SHOWN = 2  # the chart runs to this multiple of the last window
INK = "#555"


def story(outcome: Observation, forecasts: pl.DataFrame, charts: Charts) -> Figure:
    ages_s, end_s = outcome.ages_s, min(WINDOWS_SHOWN * max(forecasts["window_s"]), outcome.window_s)
    steps_s = np.linspace(0, end_s, STEPS + 1)[1:]
    sizes, hours = np.searchsorted(ages_s[1:], steps_s, side="right"), steps_s / 3600
    infectiousness = _infectiousness(ages_s, outcome.followers, steps_s)

    figure = make_subplots(rows=3, shared_xaxes=True, row_heights=[1, 1, 2], vertical_spacing=0.04)
    figure.add_bar(x=hours, y=np.diff(sizes, prepend=0), marker_color=INK, showlegend=False, row=1, col=1)
    figure.add_scatter(x=hours, y=infectiousness, line_color=INK, showlegend=False, row=2, col=1)
    figure.add_scatter(x=hours, y=sizes, line_color=INK, name="so far", row=3, col=1)
    final = [outcome.size] * 2
    figure.add_scatter(x=[0, hours[-1]], y=final, mode="lines", line=GUIDE, name="final", row=3, col=1)
    for name in charts.names:
        own = forecasts.filter(model=name).sort("window_s")
        size = own["predicted_size"]
        margins = {"array": (own["high"] - size).to_list(), "arrayminus": (size - own["low"]).to_list()}
        trace = charts.trace(name, (own["window_s"] / 3600).to_list(), size.to_list(), 2, error_y=margins)
        figure.add_trace(trace, row=3, col=1)
    return figure.update_layout(
        height=520,
        yaxis_title="Reposts",
        yaxis2={"title": "Infectiousness", "type": "log", "exponentformat": "power", "dtick": 1},
        yaxis3_title="Size",
        xaxis3_title="Hours since the post",
    )


def _infectiousness(ages_s: Floats, followers: Floats, steps_s: Floats) -> Floats:
    """SEISMIC's p at each step. It reads only the sharers' ages and followers."""

    def at(age_s: float) -> float:
        seen = ages_s <= age_s
        nobody = np.full(seen.sum(), UNKNOWN)
        sharers = [""] * len(nobody), ages_s[seen], followers[seen], nobody, np.empty((len(nobody), 0))
        return float(seismic.measure([Observation("", "", 0, age_s, *sharers)])[0, 0])

    return np.array(list(map(at, steps_s.tolist())))
