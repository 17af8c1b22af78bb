"""Which way each character runs: the implicit rules of Unicode's bidirectional algorithm (UAX 9).

ReportLab leaves this to a binding of FriBidi, which is under a GNU licence and has few wheels.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

# One letter a class, so that the rules are patterns. "n" is neutral.
_CLASSES = {"L": "L", "R": "R", "AL": "A", "EN": "e", "AN": "a", "ES": "+", "ET": "%", "CS": ","}
_BRACKETS = {")": "(", "]": "[", "}": "{"}
_DEEPEST = 63  # of brackets, as in the standard


def embedding_levels(text: str) -> tuple[int, list[int]]:
    """The level of the paragraph, and that of each character. Odd ones run from right to left."""
    found: list[str] = []
    for kind in map(unicodedata.bidirectional, text):  # W1: a mark goes with its letter
        found.append(found[-1] if found and kind in ("NSM", "BN") else _CLASSES.get(kind, "n"))
    own = "L" if next((kind for kind in found if kind in "LRA"), "L") == "L" else "R"
    kinds = _neutrals(_brackets(text, _numbers(own + "".join(found)), own), own)
    levels = {"L": 0, "R": 1, "e": 2, "a": 2} if own == "L" else {"L": 2, "R": 1, "e": 2, "a": 2}
    return int(own == "R"), [levels[kind] for kind in kinds[1:]]


def visual_order(levels: Sequence[int]) -> list[int]:
    """The indices of a line's items, from left to right."""
    order = list(range(len(levels)))
    for least in (2, 1):
        runs = groupby(order, lambda index: levels[index] >= least)  # noqa: B023
        order = [index for turned, run in runs for index in list(run)[:: -1 if turned else 1]]
    return order


def _numbers(kinds: str) -> str:
    """W2 to W7. Here and below, `kinds` starts with the paragraph's own direction."""
    kinds = re.sub("A[^LR]*", lambda run: run[0].replace("e", "a").replace("A", "R"), kinds)
    kinds = re.sub("(?<=a),(?=a)", "a", re.sub("(?<=e)[+,](?=e)", "e", kinds))
    kinds = re.sub("[%e]+", lambda run: "e" * len(run[0]) if "e" in run[0] else run[0], kinds)
    return re.sub("L[^R]*", lambda run: run[0].replace("e", "L"), re.sub("[+%,]", "n", kinds))


def _brackets(text: str, kinds: str, own: str) -> str:
    """N0: both brackets of a pair face the same way."""
    opened: list[tuple[str, int]] = []
    pairs = []
    for place, letter in enumerate(text, start=1):
        if letter in _BRACKETS.values() and len(opened) < _DEEPEST:
            opened.append((letter, place))
        elif _BRACKETS.get(letter) in dict(opened):
            while (last := opened.pop())[0] != _BRACKETS[letter]:
                pass
            pairs.append((last[1], place))
    found, strong = list(kinds), list(re.sub("[ea]", "R", kinds))
    for start, end in sorted(pairs):
        if inside := set(strong[start:end]) - {"n"}:
            before = next(strong[i] for i in range(start, -1, -1) if strong[i] != "n")
            way = own if own in inside else before
            found[start] = found[end] = strong[start] = strong[end] = way
    return "".join(found)


def _neutrals(kinds: str, own: str) -> str:
    """N1 and N2: they follow their neighbours if those agree, and else the paragraph."""
    strong = re.sub("[ea]", "R", kinds) + own

    def resolved(run: re.Match[str]) -> str:
        before, after = strong[run.start() - 1], strong[run.end()]
        return (before if before == after else own) * len(run[0])

    return re.sub("n+", resolved, kinds)
