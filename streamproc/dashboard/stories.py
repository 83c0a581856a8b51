"""Groups alerts by their topic words, so that twenty posts on one story read as one."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from streamproc.dashboard.board import Post
from streamproc.messages.results import Alert

CORE_WORDS = 8
SHARED_WORDS = 2


@dataclass
class Story:
    id: str
    alerts: list[tuple[Post, Alert]] = field(default_factory=list)
    """Newest first."""
    words: list[str] = field(default_factory=list)
    """The commonest first."""
    _counts: Counter[str] = field(default_factory=Counter)

    def add(self, post: Post, alert: Alert) -> None:
        self.alerts.insert(0, (post, alert))
        self._counts.update(alert.topic_words)
        self.words = [word for word, _ in self._counts.most_common(CORE_WORDS)]

    @property
    def reposts(self) -> int:
        return sum(
            post.outcome.final_size if post.outcome else post.latest.observed_size for post, _ in self.alerts
        )


def stories(posts: Iterable[Post]) -> list[Story]:
    """Each alert joins the story whose core words it shares most, if enough. The latest story comes first."""
    found: list[Story] = []
    alerts = ((post, post.alert) for post in posts if post.alert)
    for post, alert in sorted(alerts, key=lambda pair: pair[1].time):
        words = set(alert.topic_words)
        shared = [len(words.intersection(story.words)) for story in found]
        if words and max(shared, default=0) >= min(SHARED_WORDS, len(words)):
            story = found.pop(shared.index(max(shared)))
        else:
            story = Story(post.id)
        story.add(post, alert)
        found.insert(0, story)
    return found
