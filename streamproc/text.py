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
ASCII_WORD = regex.compile(r"[a-z0-9]{2,}")
LETTER = regex.compile(r"\X")


def words(text: str) -> list[str]:
    """The words of a text in lower case, without links, mentions or lone letters.

    Han characters are segmented by dictionary. Japanese splits where the script changes, and drops
    hiragana, which is mostly grammar. Other scripts without spaces give overlapping pairs of letters.

    >>> words("Floods in 北京大学! https://example.com")
    ['floods', 'in', '北京大学']
    """
    text = NOISE.sub(" ", unicodedata.normalize("NFKC", text).casefold())
    if text.isascii():
        return ASCII_WORD.findall(text)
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
