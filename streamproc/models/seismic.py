"""SEISMIC (Zhao et al., KDD 2015): a self-exciting process whose infectiousness is read from recent reposts.

With R reposts at time t, where sharer i has n_i followers and Q is the tail mass of the memory phi:

    p    = sum K(t - t_i) / sum n_i (integral from t_i to t of K(t - s) phi(s - t_i) ds)
    size = R + scale p sum n_i Q(t - t_i) / (1 - p n*),   or infinite (supercritical) where p n* >= 1

A sharer with no follower count is given `MEAN_FOLLOWERS`, as is everyone in a cascade whose counts are all
zero. Guessed counts can't show that a cascade is supercritical, so there p n* is held to `MOST_GUESSED`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from streamproc.arrays import Floats, Ints
from streamproc.errors import Mistake, NotApplicable
from streamproc.models.interface import Labels, Model, Observation, Plan, Progress, Trainer
from streamproc.models.spread import LEAST_ERRORS, PointModel, Spread
from streamproc.state.network import Network

THETA, FLAT_S, HEIGHT_PER_S = 0.2314843, 300.0, 0.0006265725  # phi: flat at first, then a power law
KERNEL_BOUNDS_S = (300.0, 7_200.0)
LEAST_EVENTS = 5  # a kernel with fewer is widened
MEAN_FOLLOWERS = 100.0
MOST_GUESSED = 0.9
DEVIATION = 1.3  # of the error in log(growth + 1), where none was measured
SCALES = np.geomspace(0.01, 100, 81)
DEGREES = np.append(0, np.geomspace(0.1, 10_000, 31))
MOST_FITTED_ROWS = 10_000
FILE = "seismic.json"


class Constants(NamedTuple):
    scale: float = 1.0
    degree: float = MEAN_FOLLOWERS  # n*


@dataclass
class Seismic(PointModel):
    by_window_s: dict[float, Constants]
    spread: Spread

    def sizes(self, observations: Sequence[Observation], network: Network) -> Floats:
        observed, window_s = np.array([(each.size, each.window_s) for each in observations]).T
        sizes: Floats = observed + self.growth(measure(observations), window_s)
        return sizes

    def growth(self, measures: Floats, window_s: Floats) -> Floats:
        scale, degree = (
            np.array([self.by_window_s.get(each, Constants()) for each in window_s]).reshape(-1, 2).T
        )
        growth: Floats = scale * _unscaled_growth(measures, degree)
        return growth

    def save(self, folder: Path) -> None:
        (folder / FILE).write_bytes(msgspec.json.encode(self))


class SeismicTrainer(Trainer):
    """Keeps three numbers for each observation."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._measures = [np.empty((0, 3))]
        self._saw_followers = False

    def watch(self, observations: Sequence[Observation], network: Network) -> None:
        if observations:
            self._measures.append(measure(observations))
            self._saw_followers |= any(each.has_followers for each in observations)

    def fit(self, labels: Labels, progress: Progress) -> Model:
        if not self._saw_followers:
            raise NotApplicable("the model needs follower counts, and the dump has none")
        measures, growth = np.concatenate(self._measures), labels.final - labels.observed
        model = Seismic({}, Spread.normal(DEVIATION))
        for done, window_s in enumerate(self.plan.windows_s, start=1):
            rows = np.flatnonzero(labels.training & (labels.window_s == window_s))[-MOST_FITTED_ROWS:]
            if len(rows):
                model.by_window_s[window_s] = _best_constants(measures[rows], growth[rows])
            progress(done / len(self.plan.windows_s))

        predicted = labels.observed + model.growth(measures, labels.window_s)
        held = labels.validation & np.isfinite(predicted)
        if held.sum() >= LEAST_ERRORS:
            columns = labels.window_s, labels.observed, predicted, labels.final
            model.spread = Spread.of_errors(*(column[held] for column in columns))
        return model


def untrained(horizon_s: float) -> Model:
    """The paper's constants. They forecast the size at infinity, whatever the horizon."""
    return Seismic({}, Spread.normal(DEVIATION))


def trainer(name: str, plan: Plan) -> Trainer:
    return SeismicTrainer(plan)


def load(name: str, folder: Path, device: str) -> Model:
    try:
        return msgspec.json.decode((folder / FILE).read_bytes(), type=Seismic)
    except (OSError, msgspec.DecodeError) as error:
        raise Mistake(f"The model in {folder} is damaged: {FILE}: {error}") from error


def _best_constants(measures: Floats, growth: Floats) -> Constants:
    """Search a grid for the least MSLE. A supercritical forecast counts as the largest growth, squared."""
    actual = np.log1p(np.maximum(growth, 0))
    losses = []
    for degree in DEGREES:
        predicted = np.log1p(SCALES[:, None] * _unscaled_growth(measures, degree))
        losses.append(np.mean((np.nan_to_num(predicted, posinf=2 * actual.max()) - actual) ** 2, axis=1))
    row, column = np.unravel_index(np.argmin(losses), (len(DEGREES), len(SCALES)))
    return Constants(float(SCALES[column]), float(DEGREES[row]))


def _unscaled_growth(measures: Floats, degree: Floats | float) -> Floats:
    infectiousness, unseen, most_branching = measures.T
    slack = 1 - np.minimum(infectiousness * degree, most_branching)
    growth: Floats = np.divide(
        infectiousness * unseen, slack, out=np.full(len(slack), np.inf), where=slack > 0
    )
    return growth


def measure(observations: Sequence[Observation]) -> Floats:
    """[observations, 3]: p, the followers yet to see the post, and the most that p n* may be."""
    sharers = np.array([len(each.users) for each in observations])
    cascade, posts = np.repeat(np.arange(len(sharers)), sharers), np.cumsum(sharers) - sharers
    window_s = np.array([each.window_s for each in observations])
    ago_s = window_s[cascade] - np.concatenate([each.ages_s for each in observations])
    followers = np.concatenate([each.followers for each in observations])
    guessed = np.isnan(followers) | (np.bincount(cascade, followers > 0) == 0)[cascade]
    followers[guessed] = MEAN_FOLLOWERS

    width_s = _kernel_widths_s(ago_s, cascade, posts, window_s)[cascade]
    weights = np.maximum(1 - ago_s / width_s, 0) * (ago_s > 0)
    weights[posts] = 0
    mass, moment = _memory(ago_s)
    old_mass, old_moment = _memory(np.maximum(ago_s - width_s, 0))
    seen = (1 - ago_s / width_s) * (mass - old_mass) + (moment - old_moment) / width_s

    reposts, exposures = np.bincount(cascade, weights), np.bincount(cascade, followers * seen)
    infectiousness = np.divide(reposts, exposures, out=np.zeros(len(sharers)), where=exposures > 0)
    most_branching = np.where(np.bincount(cascade, guessed) > 0, MOST_GUESSED, np.inf)
    return np.column_stack([infectiousness, np.bincount(cascade, followers * (1 - mass)), most_branching])


def _kernel_widths_s(ago_s: Floats, cascade: Ints, posts: Ints, window_s: Floats) -> Floats:
    """Half of each window, within bounds, or else as far back as holds enough events."""
    width_s = np.clip(window_s / 2, *KERNEL_BOUNDS_S)
    past = np.bincount(cascade, ago_s > 0).astype(np.int64)
    recent = np.bincount(cascade, (ago_s > 0) & (ago_s <= width_s[cascade]))
    return np.where(recent < LEAST_EVENTS, ago_s[posts + np.maximum(past - LEAST_EVENTS - 1, 0)], width_s)


def _memory(delay_s: Floats) -> tuple[Floats, Floats]:
    """The integrals of phi(s) and of s phi(s), from 0 to each delay."""
    flat, tail = np.minimum(delay_s / FLAT_S, 1), np.maximum(delay_s / FLAT_S, 1)
    mass = HEIGHT_PER_S * FLAT_S * (flat + (1 - tail**-THETA) / THETA)
    moment = HEIGHT_PER_S * FLAT_S**2 * (flat**2 / 2 + (tail ** (1 - THETA) - 1) / (1 - THETA))
    return mass, moment
