"""Tokens and their likeness, as `docs/format-2.md` gives them. It uses none of Parabel's code."""

import itertools
import re
import unicodedata
from typing import NamedTuple

from tests.released.words import _joined, _mix, _within, kind, word_hash

_DROPPED = [(0x300, 0x36F), (0x591, 0x5C7), (0x640, 0x640), (0x64B, 0x65F), (0x670, 0x670)]
_FORMS = {"æ": "ae", "œ": "oe"} | dict(zip("ıøđðłħёآأإٱئىیؤةک", "ioddlhеاااايييوهك", strict=True))


class Token(NamedTuple):
    letters: str  # the first 32
    kind: str
    term: int
    whole: int  # the forest's term for the word that it is in
    start: int
    stop: int


def fold(character):
    if _within(character, (0xC0, 0x24F), (0x386, 0x3D4), (0x1E00, 0x1FFF)):
        character = unicodedata.normalize("NFD", character)[0]
    if _within(character, *_DROPPED) or kind(character) == "I":
        return ""
    if _within(character, (0x660, 0x669), (0x6F0, 0x6F9)):
        return str(ord(character) % 16)
    return _FORMS.get(character, character)


def term(letters):
    return word_hash(letters) | 1


def tokens_of(text, limit=256):
    """Of a normalised text."""
    kinds, tokens, last = "".join(map(kind, text)), [], None
    for word in re.finditer("U[MI]*|[LN]([LNMI]|(?<=N)J(?=N))*", kinds):
        whole = term(text[word.start() : word.end()])
        for part in re.compile("U[MI]*|L[LMI]*|N[NMIJ]*").finditer(kinds, *word.span()):
            if letters := "".join(map(fold, text[part.start() : part.end()])):
                token = Token(letters[:32], part[0][0], term(letters), whole, *part.span())
                tokens.append(token)
                if token.kind == "U":
                    if last and last.stop == token.start:
                        pair = term(last.letters + token.letters)
                        tokens.append(Token("", "U", pair, pair, last.start, token.stop))
                    last = token
    return tokens[:limit]


def pieces_of(tokens):
    """Their terms, repeats included."""
    first = tokens[:32]
    pairs = [_joined(a.term, b.term) for a, b in itertools.pairwise(first)]
    spaced = [f" {token.letters} " for token in first if token.kind == "L"]
    trigrams = [
        _mix(ord(a) << 42 | ord(b) << 21 | ord(c))
        for word in spaced
        if len(word) > 4
        for a, b, c in zip(word, word[1:], word[2:], strict=False)
    ]
    return [token.term for token in tokens] + [piece & ~1 for piece in pairs + trigrams]


def near_keys(letters):
    head, keys = letters[:8], []
    for at in range(len(head)):
        if len(head) >= 4 and (at == 0 or head[at] != head[at - 1]):
            keys.append(head[:at] + head[at + 1 :])
        if len(letters) - at <= min(3, at - 1) and (at < len(head) - 1 or len(head) < 4):
            keys.append(head[:at])
    return list(map(word_hash, [*keys, head]))


def typo_chance(typed, meant):
    """That of the likeliest way to get one from the other, where typos do not overlap."""

    def chance(typed, meant, n_typos):
        same = _n_shared(typed, meant)
        typed, meant = typed[same:], meant[same:]
        if typed == meant or n_typos == 0:
            return float(typed == meant)
        ways = [(0, 1, 0.02), (1, 0, 0.004), (1, 1, 0.004)]
        ways += [(2, 2, 0.02)] * (len(meant) > 1 and typed[:2] == meant[1::-1])
        return max(
            its * chance(typed[i:], meant[j:], n_typos - 1)
            for i, j, its in ways
            if i <= len(typed) and j <= len(meant)
        )

    return 0.0 if typed == meant else chance(typed, meant, (len(meant) >= 4) + (len(meant) >= 9))


def endings_slot(a, b):
    stem = _n_shared(a, b)
    if max(len(a), len(b)) - stem > min(3, stem - 1):
        return None
    return (word_hash(a[stem:]) + word_hash(b[stem:])) % 2**64 >> 48


def _n_shared(a, b):
    return max(n for n in range(min(len(a), len(b)) + 1) if a[:n] == b[:n])
