"""Groups alerts by what they say, so that twenty posts on one story read as one."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import hypot, log

from streamproc.dashboard.board import Post
from streamproc.messages.results import Alert
from streamproc.text import words

LIKENESS = 0.12
SHORTEST_WORD_BYTES = 4
TOPIC_WEIGHT = 0.3  # a model's topic is broader than a story
PRIOR_POSTS, PRIOR_USES = 500, 5  # among a few alerts, a story's own words would look common
HALF_LIFE_S = 6 * 3600
TITLE_WORDS = 3

Weights = dict[str, float]


@dataclass(eq=False)
class Story:
    alerts: list[tuple[Post, Alert]] = field(default_factory=list)
    """Newest first."""
    weights: Weights = field(default_factory=lambda: defaultdict(float))

    @property
    def id(self) -> str:
        return self.alerts[-1][0].id

    @property
    def title(self) -> list[str]:
        return sorted(self.weights, key=lambda word: (-self.weights[word], -len(word)))[:TITLE_WORDS]

    @property
    def reposts(self) -> int:
        return sum(post.size for post, _ in self.alerts)


def stories(posts: Iterable[Post]) -> list[Story]:
    """Each alert joins the story whose posts it is most like, by their mean cosine, or begins one.

    The stories with the most recent alerts come first.
    """
    alerts = sorted(((post, post.alert) for post in posts if post.alert), key=lambda pair: pair[1].time)
    found: list[Story] = []
    by_word: dict[str, list[Story]] = defaultdict(list)
    for pair, weights in zip(alerts, _weighted([_said(*pair) for pair in alerts]), strict=True):
        likeness: dict[Story, float] = defaultdict(float)
        for word, weight in weights.items():
            for story in by_word[word]:
                likeness[story] += weight * story.weights[word] / len(story.alerts)
        if max(likeness.values(), default=0) >= LIKENESS:
            story = max(likeness, key=likeness.__getitem__)
        else:
            found.append(story := Story())
        story.alerts.insert(0, pair)
        for word, weight in weights.items():
            if word not in story.weights:
                by_word[word].append(story)
            story.weights[word] += weight

    def heat(story: Story) -> float:
        return sum(0.5 ** ((alerts[-1][1].time - alert.time) / HALF_LIFE_S) for _, alert in story.alerts)

    return sorted(found, key=heat, reverse=True)


def _said(post: Post, alert: Alert) -> Weights:
    said = dict.fromkeys(alert.topic_words, TOPIC_WEIGHT) | dict.fromkeys(words(post.text), 1.0)
    return {word: weight for word, weight in said.items() if len(word.encode()) >= SHORTEST_WORD_BYTES}


def _weighted(posts: list[Weights]) -> Iterable[Weights]:
    """Rare words count for more, and each post has length 1."""
    uses = Counter(word for said in posts for word in said)
    for said in posts:
        rare = {
            word: weight * log((len(posts) + PRIOR_POSTS) / (uses[word] + PRIOR_USES))
            for word, weight in said.items()
        }
        length = hypot(*rare.values())
        yield {word: weight / length for word, weight in rare.items()}
