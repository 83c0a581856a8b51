"""Splits a post into words, in any language."""

import unicodedata
from itertools import pairwise

import regex

NOISE = regex.compile(r"https?://\S+|@\w+")
UNSPACED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
RUN = regex.compile(
    rf"(?P<han>\p{{Han}}+)|[\p{{Katakana}}ー]{{2,}}|(?P<unspaced>[{UNSPACED}]+)"
    rf"|[[\p{{L}}\p{{M}}\p{{N}}]--[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}ー{UNSPACED}]]{{2,}}",
    regex.VERSION1,
)
ASCII_GAPS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
LETTER = regex.compile(r"\X")


def words(text: str) -> list[str]:
    """The words of a text in lower case, without links, mentions or lone letters.

    Han characters are segmented by dictionary. Japanese splits where the script changes, and drops
    hiragana, which is mostly grammar. Other scripts without spaces give overlapping pairs of letters.

    >>> words("Floods in 北京大学! https://example.com")
    ['floods', 'in', '北京大学']
    """
    text = unicodedata.normalize("NFKC", text).casefold()
    if "@" in text or "://" in text:
        text = NOISE.sub(" ", text)
    if text.isascii():
        return [word for word in text.encode().translate(ASCII_GAPS).decode().split() if len(word) > 1]
    found: list[str] = []
    for run in RUN.finditer(text):
        if run["han"]:
            import rjieba  # loads a dictionary that most streams never need

            found += rjieba.cut(run[0])
        elif run["unspaced"]:
            found += map("".join, pairwise(LETTER.findall(run[0])))
        else:
            found.append(run[0])
    return found
