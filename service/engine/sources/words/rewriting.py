"""Writing a mended text, so that the other sources read the words that were meant."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.inputs.strings import Strings
from model_store.inputs.tokens import MOST_LETTERS, Token, Tokens
from model_store.kernels.arrays import Bytes
from model_store.kernels.jit import allocator, helper, routine

_SPACE = 32


@allocator
def rewrite(text: Bytes, tokens: Tokens, changes: NDArray[Any], spellings: Strings) -> Bytes:
    """Each change stands between spaces, where its token was or just after it."""
    n_changes, room = min(len(tokens), len(changes)), len(text)
    for i in range(n_changes):
        room += room_for(changes[i], tokens[i], spellings)
    mended, size, done = np.empty(room, np.uint8), 0, 0
    for i in range(n_changes):
        token, change = tokens[i], changes[i]
        if change.is_changed:
            size = _append(text[done : token.stop if change.is_kept else token.start], mended, size)
            mended[size], done = _SPACE, token.stop
            if not change.is_joined:
                size = write_change(token, change, spellings, mended, size + 1)
                mended[size] = _SPACE
            size += 1
    return mended[: _append(text[done:], mended, size)]


@helper
def room_for(change: Any, token: Token, spellings: Strings) -> int:
    """No fewer bytes than `write_change` writes, with a space on each side."""
    room: int = 3 + 4 * MOST_LETTERS + token.stop - token.start
    for word in (change.word, change.second):
        room += spellings.offsets[word + 1] - spellings.offsets[word] if word >= 0 else 0
    return room if change.is_changed else 0


@routine
def write_change(token: Token, change: Any, spellings: Strings, out: Bytes, size: int) -> int:
    """Write what a changed token is taken for from `size` on, and give where that ends."""
    size = _write_part(token, 0, change.cut or token.length, change.word, spellings, out, size)
    if change.cut:
        out[size] = _SPACE
        size = _write_part(token, change.cut, token.length, change.second, spellings, out, size + 1)
    return size


@helper
def _write_part(
    token: Token, start: int, stop: int, word: int, spellings: Strings, out: Bytes, size: int
) -> int:
    """The word's spelling or, for one that only rows have, these letters in UTF-8."""
    if word >= 0:
        spelling = spellings.data[spellings.offsets[word] : spellings.offsets[word + 1]]
        return _append(spelling, out, size)
    for at in range(start, stop):
        point = token.letters[at] + 0
        n_more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
        out[size] = (0xFF80 >> n_more) * (n_more > 0) | point >> 6 * n_more
        for i in range(1, n_more + 1):
            out[size + i] = 0x80 | (point >> 6 * (n_more - i)) & 0x3F
        size += n_more + 1
    return size


@helper
def _append(part: Bytes, out: Bytes, size: int) -> int:
    for at in range(len(part)):
        out[size + at] = part[at]
    return size + len(part)
