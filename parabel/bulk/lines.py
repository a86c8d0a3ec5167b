"""Making many lines of text from columns of pieces.

Formatting each prediction in Python took a third as long as finding it, and held the GIL.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from model_store.inputs.strings import Strings, join_strings, pack_strings, string_at, take_strings
from model_store.kernels.arrays import Longs, Mask, offsets_of

# Text with none of these is the same in JSON and in a table. 0xEF starts the wide forms of = and +.
_MAY_NEED_CARE = np.isin(np.arange(256), [*range(32), *b'",;\\'])
_MAY_START_FORMULA = np.isin(np.arange(256), [*b"=+-@", 0xEF])


class Column(NamedTuple):
    """Line `i` gets the piece `which[i]`, or nothing where that is -1."""

    pieces: Strings
    which: Longs


def join_lines(columns: list[Column]) -> bytes:
    """Every line's pieces, from left to right."""
    pieces = join_strings([pack_strings([b""]), *(column.pieces for column in columns)])
    firsts = 1 + offsets_of([len(column.pieces.offsets) - 1 for column in columns])
    which = np.stack([column.which for column in columns], axis=1)
    return take_strings(pieces, np.where(which < 0, 0, which + firsts[:-1]).ravel()).data.tobytes()


def texts(pieces: Iterable[str], which: Longs) -> Column:
    return Column(pack_strings(list(map(str.encode, pieces))), which)


def where(is_given: Mask, piece: str) -> Column:
    return texts([piece], is_given.astype(np.int64) - 1)


def escaped(strings: Strings, which: Longs, escape: Callable[[str], str]) -> Column:
    """The strings have no spaces around them. Only those that may need it go through `escape`."""
    n_strings, starts = len(strings.offsets) - 1, strings.offsets[:-1]
    starts = starts[starts < len(strings.data)]
    is_odd = _MAY_NEED_CARE[strings.data]
    is_odd[starts] |= _MAY_START_FORMULA[strings.data[starts]]
    odd = np.unique(np.searchsorted(strings.offsets, np.flatnonzero(is_odd), side="right") - 1)
    changed = pack_strings([escape(string_at(strings, i).decode()).encode() for i in odd.tolist()])
    places = np.append(np.arange(n_strings), -1)
    places[odd] = n_strings + np.arange(len(odd))
    return Column(join_strings([strings, changed]), places[which])


def spell_numbers(numbers: NDArray[Any]) -> Strings:
    """As JSON writes them: a float in the fewest digits that give it back."""
    listed = np.frombuffer(msgspec.json.encode(numbers.tolist()), np.uint8)[1:-1]
    is_comma = listed == ord(",")
    ends = np.append(np.flatnonzero(is_comma), len(listed))[: len(numbers)]
    digits = np.frombuffer(listed[~is_comma].tobytes(), np.uint8)
    return Strings(np.append(0, ends - np.arange(len(ends))), digits)
