"""What the readers of one dump share: the user's choices, and what they have to tell."""

import math
import time
from collections import Counter

from streamproc.formats.request import Request


class Reading:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.now_ms = int(time.time() * 1000)
        self.start_ms = math.inf  # of the events read so far
        self.partial: set[str] = set()  # cascades that are known to lack some of their reposts
        self.unsettled = False  # whether some rows' kinds depend on other rows
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def note_skipped(self, skipped: Counter[str]) -> None:
        """Lines that are sound, but hold no event."""
        if skipped:
            self.note(f"Passed over: {', '.join(f'{what} ({n:,})' for what, n in skipped.most_common())}.")
