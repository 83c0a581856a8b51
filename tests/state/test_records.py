from math import log1p

import numpy as np
import pytest

from streamproc.messages.columns import strings
from streamproc.state.records import AUTHORED, EARLY_REPOSTERS, REPOSTED, Cascades, TrackRecords
from streamproc.state.store import Store

HORIZON_MS = 86_400_000


class Records(TrackRecords):
    """Takes one cascade at a time."""

    def add(self, author, outcome):
        posted, ages_s = outcome
        self.one(True, posted, [author, *ages_s], [0, *ages_s.values()])

    def of(self, users):
        return self.one(False, 0, users, [0] * len(users))

    def one(self, ended, posted, users, ages_s):
        columns = [0, len(users)], [ended], [posted + HORIZON_MS], [HORIZON_MS / 1000]
        return self.keep(Cascades(*map(np.array, columns)), strings(users), np.array(ages_s, float))


def outcome(posted=0, **ages_s):
    return posted, ages_s


def test_a_cascade_enters_the_records_of_its_author_and_its_reposters():
    records = Records(Store())
    records.add("author", outcome(first=10, second=60, late=40_000))
    author, first, stranger = records.of(["author", "first", "stranger"])
    assert author[AUTHORED] == pytest.approx([1, log1p(3), log1p(60), log1p(1)])
    assert first[REPOSTED] == pytest.approx([1, log1p(3), log1p(10), log1p(2)])
    assert not any([*author[REPOSTED], *first[AUTHORED], *stranger])


def test_a_post_that_nobody_reposts_counts_against_its_author():
    records = Records(Store())
    records.add("author", outcome())
    assert records.of(["author"])[0, AUTHORED].tolist() == [1, 0, 0, 0]


def test_newer_cascades_weigh_more():
    records, hit = Records(Store()), outcome(a=1, b=2, c=3)
    for author, growth in ("rising", outcome()), ("rising", hit), ("fading", hit), ("fading", outcome()):
        records.add(author, growth)
    rising, fading = records.of(["rising", "fading"])[:, AUTHORED]
    assert rising[0] == fading[0]
    assert rising[1] > fading[1]


def test_only_early_reposters_get_a_record():
    records, users = Records(Store()), [f"u{rank}" for rank in range(EARLY_REPOSTERS + 5)]
    records.add("author", outcome(**dict.fromkeys(users, 1)))
    assert records.of(users).any(axis=1).tolist() == [True] * EARLY_REPOSTERS + [False] * 5


def test_a_forgotten_user_loses_their_record_and_gets_none_under_the_empty_name():
    records = Records(Store())
    records.add("gone", outcome(kept=1))
    records.forget("gone")
    records.add("", outcome(**{"": 1}))
    assert records.of(["gone", "", "kept"]).any(axis=1).tolist() == [False, False, True]


def test_records_survive_a_restart_and_expire_by_their_latest_cascade():
    store = Store()
    records = Records(store)
    records.add("idle", outcome(posted=0, active=1))
    records.add("author", outcome(posted=5, active=1))
    rows = store.changes().items()
    restored = Records(Store(lambda prefix: [row for row in rows if row[0].startswith(prefix)]))
    restored.expire(before=HORIZON_MS + 5)
    assert restored.of(["active", "author"]).tolist() == records.of(["active", "author"]).tolist()
    assert not restored.of(["idle"]).any()
