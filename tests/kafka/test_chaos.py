from tools.chaos.run import run


def test_a_short_storm_changes_nothing(java, tmp_path):
    kinds = ["broker-restart", "stalled-link", "join-and-leave", "kill"]
    report = run(tmp_path, events=40_000, faults=len(kinds), seed=3, model="untrained", kinds=kinds)
    assert report["alerts"] > 20
    assert (report["differences"], report["unplanned_exits"]) == ({}, [])
