"""Who posts, when, and on what."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamproc.arrays import Floats, Ints
from streamproc.simulation.people import People

FAME_POWER = 0.6  # the famous post more
APPEAL_SIGMA = 0.55
WHIM = 0.15  # added to an author's liking for every topic, so that some posts miss their audience


class Posts(NamedTuple):
    """One row for each cascade, in time order."""

    time_s: Floats
    author: Ints
    topic: Ints
    appeal: Floats  # around 1, and shown by nothing but the reposts


def draw_posts(people: People, cascades: int, end_s: float, rng: Generator) -> Posts:
    time_s = np.sort(rng.uniform(0, end_s, cascades))
    output = people.activity * people.fame**FAME_POWER
    author = rng.choice(len(people), cascades, p=output / output.sum())

    topics = np.arange(people.early_taste.shape[1])
    running = (WHIM + people.liking(author[:, None], topics, time_s[:, None])).cumsum(axis=1)
    topic = (running < running[:, -1:] * rng.random((cascades, 1))).sum(axis=1)
    return Posts(time_s, author, topic, rng.lognormal(0, APPEAL_SIGMA, cascades))
