import pytest

from streamproc.dashboard.freshness import Pulse

NOW = 10_000.0


@pytest.mark.parametrize(
    ("rounds", "label"),
    [
        ([], "Loading"),
        ([(None, NOW)], "Waiting"),
        ([(NOW - 70, NOW - 60), (NOW - 10, NOW)], "Live"),
        ([(NOW - 3600, NOW)], "Behind"),
        ([(NOW - 70, NOW - 60), (NOW - 70, NOW)], "Stalled"),
        ([(NOW - 70, NOW - 60)], "No Kafka"),
    ],
)
def test_the_workers_clock_tells_a_quiet_stream_from_a_dead_one(rounds, label):
    pulse = Pulse(grace_s=10)
    for clock_s, wall_s in rounds:
        pulse.note(clock_s, wall_s)
    assert pulse.freshness(NOW).label == label


def test_a_failure_shows_until_the_next_good_round():
    pulse = Pulse(grace_s=10, failed=True)
    assert pulse.freshness(NOW).label == "No Kafka"
    pulse.note(NOW, NOW)
    assert pulse.freshness(NOW).label == "Live"
