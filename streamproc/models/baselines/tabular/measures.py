"""What each tabular baseline measures of its observations: [observations, columns]."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from streamproc.arrays import Floats
from streamproc.models.baselines import sharers
from streamproc.models.interface import Observation
from streamproc.models.plus.batch import Batch
from streamproc.state.network import Network

Measure = Callable[[Sequence[Observation], Network], Floats]

BINS = 18  # ten minutes each in three hours
SHARES_OF_WINDOW = np.array([1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 2 / 3, 5 / 6, 11 / 12])[:, None]
DAY_S = 86_400


def window(observations: Sequence[Observation], network: Network) -> Floats:
    return np.log([[each.window_s] for each in observations])


def degrees(observations: Sequence[Observation], network: Network) -> Floats:
    """The logs of the window, the size, the author's followers, and all the sharers' followers."""
    batch = Batch(observations)
    author, given = batch.followers[batch.authors], np.isfinite(batch.followers)
    everyone = np.nan_to_num(author) + batch.total(np.where(given, batch.followers, 0))
    everyone[np.isnan(author) & (batch.total(given) == 0)] = np.nan
    return np.column_stack([np.log(batch.window_s), np.log(batch.size), np.log1p(author), np.log1p(everyone)])


def counts(observations: Sequence[Observation], network: Network) -> Floats:
    """The reposts in each of the window's equal bins."""
    batch = Batch(observations)
    return batch.total((batch.ages * BINS).astype(np.int64).clip(max=BINS - 1) == np.arange(BINS)[:, None]).T


def timing(observations: Sequence[Observation], network: Network) -> Floats:
    """The size, how it built up over the window, and the time of day."""
    batch = Batch(observations)
    columns = [
        batch.window_s,
        batch.size,
        batch.mean(batch.ages <= SHARES_OF_WINDOW),
        batch.total(batch.ages > 2 / 3),
        batch.mean(batch.ages),
        batch.ages[[batch.authors + 1, batch.latest]],
        batch.now_s % DAY_S,
    ]
    return np.vstack(columns).T


def structure(observations: Sequence[Observation], network: Network) -> Floats:
    """The logs of the window, the size, and the measures of the cascade's shape, also for each sharer."""
    sizes = np.log([[each.size] for each in observations])
    shapes = np.log1p([_shape(each, network) for each in observations])
    return np.hstack([window(observations, network), sizes, shapes, shapes - sizes])


def _shape(observation: Observation, network: Network) -> list[float]:
    """A community is a set of reposters who stay connected without the author."""
    rows, count = network.rows(observation.users), len(observation.users)
    children = np.bincount(sharers.parents(observation), minlength=count)
    edges = sharers.cascade_graph(observation, rows, network)
    inner = edges[:, (edges > 0).all(axis=0)]
    _, labels = connected_components(coo_array((np.ones(len(inner.T)), inner), (count, count)))
    communities = np.bincount(labels[1:])
    audience, followers = network.graph.audiences.neighbours(rows)
    exposures = np.unique_counts(audience[~np.isin(audience, rows)]).counts
    return [
        *(children[0], children[1:].max(), (children == 0).sum()),
        *(len(edges.T), len(inner.T)),
        *((communities > 0).sum(), (communities > 1).sum(), communities.max()),
        *(followers[0], followers[1:].sum(), followers[1:].max(), np.log1p(followers[1:]).sum()),
        *((rows >= 0).sum(), network.graph.sources.sizes(rows).sum()),
        *(len(exposures), (exposures > 1).sum()),
    ]
