"""A worker in which faults can be set off: `faust -A tools.faults worker`.

A fault is armed by a file of its name in the folder `faults`. The first worker to reach that point with
real work renames the file to NAME.fired, which proves that the fault happened.
"""

import errno
import os
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from pathlib import Path
from typing import Any
from unittest.mock import patch

from aiokafka import AIOKafkaProducer

from streamproc import app
from streamproc.kafka import changelog
from streamproc.kafka.monitor import TimedModel
from streamproc.kafka.worker import Worker
from streamproc.state.disk import Disk
from tools.deployment import FAULTS

__all__ = ["app"]
changelog.SWEEP_AFTER_BYTES = 2**17  # so that a short run has sweeps for the faults to fall into


def fires(name: str) -> bool:
    try:
        Path(FAULTS, name).replace(Path(FAULTS, f"{name}.fired"))
    except FileNotFoundError:
        return False
    return True


def strike(point: str) -> None:
    for name, number in ("kill", signal.SIGKILL), ("freeze", signal.SIGSTOP):
        if fires(f"{name}-{point}"):
            os.kill(os.getpid(), number)


def around(owner: Any, method: str) -> Callable[[Callable[..., Any]], None]:
    def install(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, method)
        setattr(owner, method, wraps(original)(lambda *args, **options: wrapper(original, *args, **options)))

    return install


@around(AIOKafkaProducer, "send_batch")
def note_forecasts(send: Any, producer: Any, batch: Any, topic: str, **options: Any) -> Any:
    producer.has_forecasts = getattr(producer, "has_forecasts", False) or topic.endswith("forecasts")
    return send(producer, batch, topic, **options)


@around(AIOKafkaProducer, "commit_transaction")
async def commit(commit: Any, producer: Any) -> None:
    has_forecasts, producer.has_forecasts = getattr(producer, "has_forecasts", False), False
    if has_forecasts:
        strike("before-commit")
    await commit(producer)
    if has_forecasts:
        strike("after-commit")


@around(Disk, "write")
def write(write: Any, disk: Disk, changes: Any, bookmark: bytes) -> None:
    if fires("disk-full"):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    write(disk, changes, bookmark)
    if len(changes) > 10:
        strike("after-write")


@around(changelog.Changelog, "_assemble")
def restore(assemble: Any, *args: Any) -> Any:
    strike("in-recovery")
    return assemble(*args)


@around(TimedModel, "predict")
def predict(predict: Any, model: TimedModel, observations: Any, *args: Any) -> Any:
    if fires("model-error"):
        raise RuntimeError("the model is broken")
    if len(observations) > 1 and Path(FAULTS, "out-of-memory").exists():
        with _short_of_memory():
            return predict(model, observations, *args)
    return predict(model, observations, *args)


def _short_of_memory() -> AbstractContextManager[object]:
    """PEG's next use of the device's memory fails."""
    import torch

    from peg_core.cache import Cache

    def covering(*args: Any, original: Any = Cache.covering) -> Any:
        if fires("out-of-memory"):
            raise torch.OutOfMemoryError
        return original(*args)

    return patch.object(Cache, "covering", covering)


@around(Worker, "deliver")
def deliver(deliver: Any, worker: Worker, fetch: Any) -> None:
    if fetch.records and fires("drop-fetch"):
        return
    deliver(worker, fetch)
    if fetch.records and fires("repeat-fetch"):
        deliver(worker, fetch)
    if fires("group-error"):
        thread = app.consumer._thread
        fatal = RuntimeError("the group is broken")
        thread.thread_loop.call_soon_threadsafe(thread._consumer._coordinator._push_error_to_user, fatal)
