"""What runs when no model is given: a cascade's recent pace, fading as a power of its age.

With the window w, the horizon H and the reposts' ages a:

    count  = (RECENCY + 1) sum (a / w)^RECENCY        the reposts that a window would hold at the recent pace
    pace   = USUAL_COUNT (count / USUAL_COUNT)^TRUST / w
    growth = integral from w to H of pace ((t + PLATEAU_S) / (w + PLATEAU_S))^-(1 + FADE) dt

The constants were chosen once, on the older cascades of Twitter and Weibo dumps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamproc.arrays import Floats
from streamproc.models.interface import Model, Observation
from streamproc.models.spread import PointModel, Spread
from streamproc.state.network import Network

RECENCY = 3
USUAL_COUNT = 20.0  # bursts and lulls both pass, so the count is shrunk towards this
TRUST = 0.75
PLATEAU_S = 800.0  # a post younger than this fades slowly
FADE = 0.25
DEVIATION = 1.1  # of the error in log(growth + 1)


@dataclass
class RecentPace(PointModel):
    horizon_s: float
    spread: Spread

    def sizes(self, observations: Sequence[Observation], network: Network) -> Floats:
        observed = np.array([each.size for each in observations])
        window_s = np.array([each.window_s for each in observations])
        ages_s = np.concatenate([each.ages_s for each in observations])
        cascade = np.repeat(np.arange(len(observations)), observed + 1)

        count = (RECENCY + 1) * np.bincount(cascade, (ages_s / window_s[cascade]) ** RECENCY)
        pace = USUAL_COUNT * (count / USUAL_COUNT) ** TRUST / window_s
        now_s, end_s = window_s + PLATEAU_S, np.maximum(window_s, self.horizon_s) + PLATEAU_S
        sizes: Floats = observed + pace * now_s / FADE * (1 - (now_s / end_s) ** FADE)
        return sizes

    def save(self, folder: Path) -> None:
        """Nothing was learned."""


def untrained(horizon_s: float) -> Model:
    return RecentPace(horizon_s, Spread.normal(DEVIATION))
