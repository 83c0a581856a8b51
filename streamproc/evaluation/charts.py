"""The report's charts that compare models."""

from collections.abc import Sequence
from html import escape

import numpy as np
from plotly.colors import qualitative
from plotly.graph_objects import Figure, Scatter
from plotly.subplots import make_subplots

from streamproc.evaluation.results import Evaluation
from streamproc.evaluation.tables import spelled

COLOURS = qualitative.D3 + qualitative.Dark24
GUIDE = {"color": "grey", "dash": "dot", "width": 1}
MODELS_SHOWN = 6  # the rest are a click away, in the legend
MOST_POINTS = 2000
THRESHOLDS = np.arange(1, 20) / 20
SHARES = {"tickformat": ".0%", "range": [-0.03, 1.03]}


class Charts:
    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._last_s = evaluation, evaluation.windows_s[-1]
        self.names = evaluation.ranking(self._last_s)

    def trace(
        self, name: str, x: Sequence[object], y: Sequence[object], shown: int = MODELS_SHOWN, **style: object
    ) -> Scatter:
        """A model has the same colour in every chart."""
        rank = self.names.index(name)
        return Scatter(
            x=list(x),
            y=list(y),
            name=escape(name),
            legendgroup=str(rank),
            marker_color=COLOURS[rank % len(COLOURS)],
            visible=True if rank < shown else "legendonly",
            **style,
        )

    def over_time(self, metric: str, title: str, **axis: object) -> Figure:
        windows_s, figure = self._evaluation.windows_s, Figure()
        for name in self.names:
            scores = self._evaluation.metrics[name].values()
            figure.add_trace(self.trace(name, windows_s, [each[metric] for each in scores]))
        ticks = {"tickvals": windows_s, "ticktext": list(map(spelled, windows_s))}
        figure.update_xaxes(title="Observation time", type="log", **ticks)
        return figure.update_yaxes(title=title, rangemode="tozero", **axis)

    def predicted_against_true(self, window_s: float) -> Figure:
        figure = Figure()
        for name in self.names:
            rows = self._evaluation.at(name, window_s)
            rows = rows.gather_every(len(rows) // MOST_POINTS + 1)
            sizes = rows["final_size"].to_list(), rows["predicted_size"].round(1).to_list()
            figure.add_trace(self.trace(name, *sizes, shown=1, mode="markers", opacity=0.6))
        ends = [max(min(sizes[0]), 1), max(sizes[0])]
        figure.add_scatter(x=ends, y=ends, mode="lines", line=GUIDE, showlegend=False)
        figure.update_xaxes(title="Final size", type="log", dtick="D2")
        return figure.update_yaxes(title=f"Predicted at {spelled(window_s)}", type="log", dtick="D2")

    def calibration(self) -> Figure:
        figure = Figure()
        for name in self.names:
            bins = self._evaluation.chances(name, self._last_s).calibration()
            figure.add_trace(self.trace(name, [said for said, _ in bins], [was for _, was in bins]))
        top = max((max(trace.x + trace.y, default=0) for trace in figure.data), default=1)
        figure.add_scatter(x=[0, top], y=[0, top], mode="lines", line=GUIDE, showlegend=False)
        figure.update_xaxes(title="Hot probability", tickformat=".0%")
        return figure.update_yaxes(title="Share that got hot", tickformat=".0%")

    def thresholds(self) -> Figure:
        panels = {"precision": "Precision", "recall": "Recall", "per_day": "Alerts a day"}
        figure = make_subplots(cols=len(panels), subplot_titles=list(panels.values()))
        for name in self.names:
            chances = self._evaluation.chances(name, self._last_s)
            found = [chances.warnings("hot_probability", each) for each in THRESHOLDS]
            for column, field in enumerate(panels, start=1):
                values = [getattr(each, field) for each in found]
                trace = self.trace(name, THRESHOLDS.tolist(), values, mode="lines", showlegend=column == 1)
                figure.add_trace(trace, row=1, col=column)
        figure.add_vline(self._evaluation.rules.alert_probability, line=GUIDE)
        figure.update_xaxes(title="Threshold", range=[0, 1])
        return figure.update_layout(yaxis=SHARES, yaxis2=SHARES, yaxis3_rangemode="tozero")
