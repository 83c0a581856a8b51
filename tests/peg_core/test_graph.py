import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peg_core.graph import FOLLOW, LEARN, MOST_FOLLOWS, MOST_LEARNED, UNFOLLOW, FollowGraph

USERS = np.arange(40, dtype=np.int32)


def rows(*users):
    return np.array(users, np.int32)


def apply(graph, actions, followers, followed):
    actions, followers, followed = np.broadcast_arrays(np.atleast_1d(actions), followers, followed)
    graph.apply(actions.astype(np.int8), followers.astype(np.int32), followed.astype(np.int32))


def random_changes(random, count):
    actions = random.choice([FOLLOW, UNFOLLOW, LEARN], count, p=[0.15, 0.25, 0.6])
    return actions, *random.integers(0, len(USERS), (2, count))


def edges(side, users=USERS):
    entries, sizes = side.gather(users)
    return sorted(zip(users.repeat(sizes).tolist(), entries[:, 0].tolist(), strict=True))


def plain_edges(changes):
    follows, learned = set(), defaultdict(list)
    for action, follower, followed in zip(*changes, strict=True):
        if action != FOLLOW:
            learned[follower] = [user for user in learned[follower] if user != followed]
        if action == UNFOLLOW:
            follows.discard((follower, followed))
        elif action == FOLLOW and follower != followed:
            follows.add((follower, followed))
        elif follower != followed:
            learned[follower] = [*learned[follower], followed][-MOST_LEARNED:]
    return sorted(follows | {(follower, user) for follower in learned for user in learned[follower]})


@settings(derandomize=True, deadline=None, max_examples=30)
@given(seed=st.integers(0, 2**32), count=st.integers(0, 4000), batches=st.integers(1, 20))
def test_both_directions_equal_plain_sets(seed, count, batches):
    changes = np.stack(random_changes(np.random.default_rng(seed), count))
    graph = FollowGraph()
    for batch in np.array_split(changes, batches, axis=1):
        apply(graph, *batch)
    expected = plain_edges(changes.tolist())
    assert edges(graph.sources) == expected
    assert edges(graph.audiences) == sorted((followed, follower) for follower, followed in expected)


def test_a_restored_graph_goes_on_as_the_original():
    random = np.random.default_rng(0)
    original, restored = FollowGraph(), FollowGraph()
    apply(original, *random_changes(random, 3000))
    apply(restored, *random_changes(random, 500))
    restored.restore(USERS, original.export(USERS))
    later = random_changes(random, 400)
    for graph in original, restored:
        apply(graph, *later)
    assert restored.export(USERS) == original.export(USERS)
    assert edges(restored.audiences) == edges(original.audiences)


def test_isolating_names_the_lists_that_changed():
    graph = FollowGraph()
    apply(graph, [FOLLOW, LEARN, FOLLOW, FOLLOW], [1, 2, 0, 4], [0, 0, 3, 3])
    assert graph.isolate(rows(0, 3000, -1)).tolist() == [0, 1, 2]
    assert edges(graph.sources) == [(4, 3)]
    assert graph.export(rows(0, 4, 3000)) == [b"", b"\3\0\0\0", b""]
    assert graph.follower_counts(rows(0, 3, -1, 3000)).tolist() == [0, 1, 0, 0]


def test_only_the_newest_follows_stay_unless_also_learned():
    graph = FollowGraph()
    apply(graph, LEARN, 0, 2)
    apply(graph, FOLLOW, 0, np.arange(1, MOST_FOLLOWS + 4))
    assert graph.follower_counts(rows(1, 2, 3, 4, MOST_FOLLOWS + 3)).tolist() == [0, 1, 0, 1, 1]


def test_a_million_followers_come_and_go():
    graph, fans = FollowGraph(), np.arange(1, 1_000_001)
    apply(graph, FOLLOW, fans, 0)
    assert graph.follower_counts(rows(0)) == len(fans)
    apply(graph, UNFOLLOW, np.random.default_rng(0).permutation(fans[2:]), 0)
    assert edges(graph.audiences, rows(0)) == [(0, 1), (0, 2)]


def test_an_unknown_user_is_refused():
    with pytest.raises(ValueError, match="negative"):
        apply(FollowGraph(), FOLLOW, -1, 0)


def test_the_graph_loads_without_torch():
    subprocess.run(
        [sys.executable, "-c", "import sys, peg_core.graph; sys.exit('torch' in sys.modules)"], check=True
    )
