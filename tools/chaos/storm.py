"""The faults, each of which returns once it has happened."""

import random
import shutil
import signal
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from subprocess import Popen

from streamproc.kafka.cluster import SESSION_TIMEOUT_S
from tools.broker import Broker
from tools.chaos.link import Link
from tools.deployment import Deployment

FATAL = "kill-before-commit", "kill-after-commit", "kill-after-write", "disk-full", "model-error"
SURVIVED = "drop-fetch", "repeat-fetch", "out-of-memory"
PAST_THE_TIMEOUT_S = SESSION_TIMEOUT_S + 4


class Storm:
    def __init__(self, deployment: Deployment, broker: Broker, link: Link, seed: int) -> None:
        self._deployment, self._broker, self._link = deployment, broker, link
        self._random = random.Random(seed)
        self._folders: dict[Popen[bytes], Path] = {}
        self.unplanned_exits: list[str] = []
        self.faults: dict[str, Callable[[], object]] = {
            "kill": self._kill,
            "kill-in-recovery": self._kill_in_recovery,
            "freeze": self._freeze,
            "freeze-before-commit": self._freeze_before_commit,
            "join-and-leave": self._join_and_leave,
            "broker-restart": self._restart_broker,
            "stalled-link": self._stall,
            "wiped-folder": partial(self._damage, shutil.rmtree),
            "stale-folder": partial(self._damage, _roll_back),
            "corrupt-folder": partial(self._damage, _corrupt),
            **{name: partial(self._crash, name) for name in FATAL},
            **{name: partial(self._set_off, name) for name in SURVIVED},
        }

    def staff(self, workers: int = 2) -> None:
        """Replace the workers that have ended, as a supervisor would."""
        for worker in [worker for worker in self._folders if worker.poll() is not None]:
            self.unplanned_exits.append(self._deployment.log(worker)[-2000:])
            del self._folders[worker]
        while len(self._folders) < workers:
            folders = (self._deployment.folder / f"machine-{number}" for number in range(workers))
            folder = next(folder for folder in folders if folder not in self._folders.values())
            self._folders[
                self._deployment.start_worker("tools.faults", data_dir=folder, broker=self._link.address)
            ] = folder

    def wait(self, condition: Callable[[], object]) -> None:
        self._deployment.wait(lambda: condition() or self.staff(), 240, 0.25)

    def _victim(self) -> Popen[bytes]:
        """A worker, once all have taken up their tasks."""
        self.wait(lambda: all("Restored" in self._deployment.log(worker) for worker in self._folders))
        time.sleep(self._random.uniform(0, 1))
        return self._random.choice(list(self._folders))

    def _kill(self) -> None:
        self._end(self._victim(), signal.SIGKILL)

    def _end(self, worker: Popen[bytes], number: int) -> Path:
        worker.send_signal(number)
        if worker.wait(120) not in (0, -signal.SIGKILL):
            self.unplanned_exits.append(self._deployment.log(worker)[-2000:])
        return self._folders.pop(worker)

    def _set_off(self, fault: str) -> None:
        self._deployment.wait(self._deployment.arm(fault), 240)

    def _crash(self, fault: str) -> None:
        self._victim()
        self._set_off(fault)
        self._bury()

    def _bury(self) -> None:
        self._deployment.wait(lambda: any(worker.poll() for worker in self._folders))
        del self._folders[next(worker for worker in self._folders if worker.poll())]

    def _kill_in_recovery(self) -> None:
        self._damage(shutil.rmtree)
        fired = self._deployment.arm("kill-in-recovery")
        self.staff()
        self._deployment.wait(fired, 240)
        self._bury()

    def _freeze(self) -> None:
        self._victim().send_signal(signal.SIGSTOP)
        self._thaw()

    def _freeze_before_commit(self) -> None:
        self._victim()
        self._set_off("freeze-before-commit")
        self._thaw()

    def _thaw(self) -> None:
        time.sleep(PAST_THE_TIMEOUT_S)
        for worker in self._folders:
            worker.send_signal(signal.SIGCONT)

    def _join_and_leave(self) -> None:
        self.staff(3)
        self._end(self._victim(), signal.SIGTERM)

    def _restart_broker(self) -> None:
        self._victim()
        self._broker.stop()
        self._broker.start()

    def _stall(self) -> None:
        self._victim()
        self._link.flowing.clear()
        time.sleep(self._random.choice([2, PAST_THE_TIMEOUT_S]))
        self._link.flowing.set()

    def _damage(self, damage: Callable[[Path], None]) -> None:
        damage(self._end(self._victim(), signal.SIGTERM))


def _roll_back(folder: Path) -> None:
    """Swap a folder for the one that an earlier call set aside. The first call sets aside a copy."""
    aside, spare = folder.with_name("stale"), folder.with_name("spare")
    if not aside.exists():
        shutil.copytree(folder, aside)
    for old, new in (folder, spare), (aside, folder), (spare, aside):
        old.rename(new)


def _corrupt(folder: Path) -> None:
    for table in folder.rglob("*.sst"):
        table.write_bytes(bytes(100) + table.read_bytes()[100:])
