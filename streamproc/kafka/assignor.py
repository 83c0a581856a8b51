"""Shares the partitions among the workers by how much work they are."""

from collections import defaultdict
from collections.abc import Mapping

from aiokafka.cluster import ClusterMetadata
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata

from streamproc.stages.stage import Topic


class WeightedAssignor(RoundRobinPartitionAssignor):  # type: ignore[misc]
    """The heaviest partition goes first, to the worker with the least so far.

    Faust's own assignor counts partitions, and can leave a worker idle. Member ids begin with the worker's
    start time, so the first predictor stays with the oldest worker, and its state seldom has to move.
    """

    name = "streamproc-weighted"

    @classmethod
    def assign(
        cls, cluster: ClusterMetadata, members: Mapping[str, ConsumerProtocolMemberMetadata]
    ) -> dict[str, ConsumerProtocolMemberAssignment]:
        topics = {topic for member in members.values() for topic in member.subscription}
        found = {topic: cluster.partitions_for_topic(topic) or () for topic in topics}
        work = [
            (-_weight(topic, len(all)), topic, partition) for topic, all in found.items() for partition in all
        ]
        loads = dict.fromkeys(sorted(members), 0.0)
        shares: dict[str, dict[str, list[int]]] = {member: defaultdict(list) for member in members}
        for weight, topic, partition in sorted(work):
            member = min(
                (each for each in loads if topic in members[each].subscription), key=loads.__getitem__
            )
            loads[member] -= weight
            shares[member][topic].append(partition)
        return {
            member: ConsumerProtocolMemberAssignment(cls.version, sorted(share.items()), b"")
            for member, share in shares.items()
        }


def _weight(topic: str, partitions: int) -> float:
    if topic.endswith(Topic.JOBS):
        return 2.0  # each of its partitions hears all activity
    return (1.0 if topic.endswith((Topic.EVENTS, Topic.ROUTED)) else 0.1) / partitions
