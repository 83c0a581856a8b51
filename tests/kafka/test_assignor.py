from types import SimpleNamespace

from streamproc.kafka.assignor import WeightedAssignor

PARTITIONS = {"repost-events": {0, 1, 2, 3}, "cascade-events": {0, 1}, "prediction-jobs": {0}}


def assign(*members):
    cluster = SimpleNamespace(partitions_for_topic=PARTITIONS.get)
    shares = WeightedAssignor.assign(cluster, dict.fromkeys(members, WeightedAssignor.metadata(PARTITIONS)))
    return {member: set(share.partitions()) for member, share in shares.items()}


def test_the_oldest_worker_keeps_the_predictor_and_none_idles():
    for count in range(2, 8):
        shares = assign(*(f"streamproc-{started}" for started in reversed(range(count))))
        assert shares["streamproc-0"] == {("prediction-jobs", 0)}
        assert all(shares.values())
        assert sum(map(len, shares.values())) == len(set().union(*shares.values())) == 7
