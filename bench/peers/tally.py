"""Times a peer from its first event to its last, and sums what it computed so that it can be checked."""

import json
import os
import time
from pathlib import Path

HISTORY_LENGTH = 24
BROKER, TOPIC, FOLDER, EVENTS = (
    os.environ[f"PEER_{name}"] for name in ("BROKER", "TOPIC", "FOLDER", "EVENTS")
)


class Tally:
    def __init__(self) -> None:
        self.began = self.events = self.sizes = self.history_lengths = 0

    def size(self, size: int) -> None:
        self.began = self.began or (time.process_time(), time.monotonic())
        self.sizes += size

    def history(self, length: int) -> bool:
        """True after the last event."""
        self.events += 1
        self.history_lengths += length
        return self.events == int(EVENTS)

    def report(self) -> None:
        times = {"cpu_s": time.process_time() - self.began[0], "wall_s": time.monotonic() - self.began[1]}
        sums = {"sizes": self.sizes, "history_lengths": self.history_lengths}
        Path(FOLDER, "tally.json").write_text(json.dumps(times | sums))
