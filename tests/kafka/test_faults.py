"""The ways in which stock Faust loses or repeats data. Each test shows that its fault happened."""

import shutil
import signal

import polars as pl
import pytest
from kafka import TopicPartition
from kafka.admin import ConfigResource, OffsetSpec

from streamproc.formats.dump import write_dump
from tests.pipeline import T0, post, reposts
from tools.compare import against_replay


@pytest.fixture
def published(deployment, rehearsal):
    deployment.run("publish", rehearsal.dump)
    return deployment


def test_kills_at_each_step_of_a_commit(published, rehearsal):
    for point in "before-commit", "after-commit", "in-recovery":
        fired = published.arm(f"kill-{point}")
        assert published.start_worker("tools.faults").wait(120) == -signal.SIGKILL
        assert fired()
    published.start_worker()
    rehearsal.check(published)
    assert len(published.read("cascade-forecasts", "read_uncommitted")) > len(
        published.read("cascade-forecasts")
    )


def test_a_frozen_worker_that_wakes_up_is_fenced(published, rehearsal):
    fired = published.arm("freeze-before-commit")
    frozen = published.start_worker("tools.faults")
    published.wait(fired)
    published.start_worker()
    published.wait_past(rehearsal.end_s)
    frozen.send_signal(signal.SIGCONT)
    published.wait(lambda: "Fenced" in published.log(frozen) or published.log(frozen).count("Restored") > 7)
    published.wait_past(published.clock() + 3)
    rehearsal.check(published)


def test_an_error_stops_the_worker_with_its_cause_and_loses_nothing(published, rehearsal):
    causes = {
        "model-error": "the model is broken",
        "disk-full": "No space left",
        "group-error": "the group is broken",
    }
    for fault, cause in causes.items():
        published.arm(fault)
        worker = published.start_worker("tools.faults")
        assert worker.wait(120) == 1
        assert cause in published.log(worker)
    published.start_worker()
    rehearsal.check(published)


def test_a_failed_send_commits_nothing_and_dropped_or_repeated_fetches_do_no_harm(
    published, rehearsal, client
):
    def limit(size):
        client.alter_configs(
            [ConfigResource("topic", published.topic("hot-topic-alerts"), {"max.message.bytes": size})]
        )

    limit("100")
    dropped, repeated = published.arm("drop-fetch"), published.arm("repeat-fetch")
    worker = published.start_worker("tools.faults")
    published.wait(lambda: "MessageSizeTooLarge" in published.log(worker))
    limit("1000000")
    rehearsal.check(published)
    assert (dropped(), repeated()) == (True, True)


def test_wiped_stale_and_corrupt_folders_are_restored_from_a_trimmed_changelog(
    deployment, simulated, client, tmp_path
):
    deployment.variables["grace"] = "1h"  # covers the clock's running on between the parts
    parts = list(simulated.iter_slices(len(simulated) // 5 + 1))[1:]
    write_dump(pl.concat(parts), tmp_path / "whole.parquet")
    deployment.run("replay", tmp_path / "whole.parquet", "--out", tmp_path / "replayed")
    state, stale = deployment.settings.data_dir, tmp_path / "stale"

    def corrupt():
        for table in state.rglob("*.sst"):
            table.write_bytes(bytes(100) + table.read_bytes()[100:])

    def roll_back():
        shutil.rmtree(state)
        shutil.copytree(stale, state)

    def wipe():
        shutil.copytree(state, stale)
        shutil.rmtree(state)

    for part, damage in zip(parts, [wipe, corrupt, roll_back, None], strict=True):
        write_dump(part, tmp_path / "part.parquet")
        deployment.run("publish", tmp_path / "part.parquet", *(["--keep-open"] if damage else []))
        worker = deployment.start_worker("tools.faults")
        deployment.wait_past(part["time"].max() - (3600 if damage else 0))
        worker.terminate()
        assert worker.wait(60) == 0
        if damage:
            damage()
    changelog = TopicPartition(deployment.topic("predictor-changelog"), 0)
    assert client.list_partition_offsets({changelog: OffsetSpec.EARLIEST})[changelog].offset > 0
    assert "damaged" in deployment.log(deployment.workers[2])
    assert against_replay(deployment, tmp_path / "replayed") == {}


def test_state_far_over_a_megabyte_survives_a_restart(deployment, produce, tmp_path):
    deployment.variables |= {"windows": "1h", "hot_size": 10**6}
    write_dump(pl.DataFrame([post(), *reposts(150_000)]), tmp_path / "huge.parquet")
    deployment.run("publish", tmp_path / "huge.parquet", "--keep-open")
    worker = deployment.start_worker()
    deployment.wait_past(T0 + 1)
    worker.terminate()
    worker.wait(60)
    shutil.rmtree(deployment.settings.data_dir)
    produce(post(4000, "later"))
    deployment.start_worker()
    deployment.wait_past(T0 + 3600)
    assert [forecast["observed_size"] for forecast in deployment.read("cascade-forecasts")] == [150_000]
