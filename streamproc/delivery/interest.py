"""Which alerts a subscriber wants."""

import unicodedata
from collections.abc import Iterable

from streamproc.errors import Mistake
from streamproc.messages.results import Alert
from streamproc.text import words


class Interest:
    """Any of the phrases, if there are some, and at least this probability.

    A phrase matches when each of its words is among the post's. Outside ASCII it may
    also be any part of the text, since many scripts have no spaces to tell where a word ends.
    """

    def __init__(self, phrases: Iterable[str] = (), min_probability: float = 0) -> None:
        self._phrases = {_folded(phrase.strip()): set(words(phrase)) for phrase in phrases}
        self._min_probability = min_probability
        for phrase, wanted in self._phrases.items():
            if phrase.isascii() and not wanted:
                raise Mistake(
                    f"{phrase!r} holds no word to look for: links, mentions and lone letters are none"
                )

    def __call__(self, alert: Alert) -> bool:
        if alert.hot_probability < self._min_probability:
            return False
        text = _folded(alert.text or "")
        found = set(words(text))
        return not self._phrases or any(
            (wanted and wanted <= found) or (not phrase.isascii() and phrase in text)
            for phrase, wanted in self._phrases.items()
        )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
