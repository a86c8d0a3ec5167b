"""Normalising a label's string or name inside a kernel, as `normalise` does in Python.

A model stores them as they were written, and a kernel has no Unicode tables. But nearly every
character has one normal form, of its own size, whatever stands beside it. A table of those that the
labels use is small. Only a string with another kind of character, such as a combining accent or ½,
is normalised beforehand, and kept if that changes it.
"""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from model_store.inputs.strings import Strings, pack_strings, string_at
from model_store.inputs.text import normalise, read_character
from model_store.kernels.arrays import Bytes, Indices, Longs
from model_store.kernels.heap import lower_bound
from model_store.kernels.jit import helper
from model_store.model.label_table import LabelArrays

STRING, NAME = range(2)

_BYTES_AT_ONCE = 2**20
_N_POINTS = 0x110000
_MOST_DIGITS = 10  # of a label that is only a number
_JAMO = "\u1160", "\u11ff"  # Korean vowels and final consonants, which join the letter before


class Normaliser(NamedTuple):
    """For the labels of one model."""

    forms: Indices  # by code point: the UTF-8 of its normal form, from the lowest byte up
    keys: Longs  # of the exceptions, ascending: twice a string's index, plus `STRING` or `NAME`
    exceptions: Strings
    longest: int  # the most bytes that any takes, as written or normalised


NO_NORMALISER = Normaliser(np.empty(0, np.uint32), np.empty(0, np.int64), pack_strings([]), 0)


def make_normaliser(labels: LabelArrays) -> Normaliser:
    """It reads all the strings and names once."""
    forms, is_odd = np.zeros(_N_POINTS, np.uint32), np.zeros(_N_POINTS, bool)
    exceptions, longest, highest = {}, _MOST_DIGITS, 0
    for column, strings in ((STRING, labels.strings), (NAME, labels.names)):
        for some, points, positions in _beyond_ascii(strings):
            longest = max(longest, int(np.diff(some).max()))
            for point in np.unique(points[forms[points] == 0]).tolist():
                form = _lone_form(chr(point))
                forms[point] = int.from_bytes(form or chr(point).encode(), "little")
                is_odd[point], highest = form is None, max(highest, point)
            odd = np.searchsorted(strings.offsets, positions[is_odd[points]], "right") - 1
            for i in np.unique(odd).tolist():
                written = string_at(strings, i)
                if (normal := normalise(written.decode())) != written.lower():
                    exceptions[2 * i + column], longest = normal, max(longest, len(normal))
    keys = sorted(exceptions)
    kept = pack_strings([exceptions[key] for key in keys])
    return Normaliser(forms[: highest + 1].copy(), np.array(keys, np.int64), kept, longest)


def _beyond_ascii(strings: Strings) -> Iterator[tuple[Longs, Indices, Longs]]:
    """For some strings at a time: their offsets, and each other character and its position."""
    start = 0
    while start < len(strings.offsets) - 1:
        first = strings.offsets[start]
        stop = int(np.searchsorted(strings.offsets, first + _BYTES_AT_ONCE))
        offsets = strings.offsets[start : stop + 1]
        data = strings.data[first : offsets[-1]]
        points = np.frombuffer(data[data >= 0x80].tobytes().decode().encode("utf-32-le"), "<u4")
        yield offsets, points, first + np.flatnonzero(data >= 0xC0)
        start = stop


def _lone_form(character: str) -> bytes | None:
    """Its normal form, if that is as long as it is and cannot join the character before it."""
    form = normalise(character)
    firsts = (unicodedata.normalize("NFKD", text)[0] for text in (character, form.decode()))
    joins = any(unicodedata.category(c)[0] == "M" or _JAMO[0] <= c <= _JAMO[1] for c in firsts)
    return None if joins or len(form) != len(character.encode()) else form


@helper
def write_normalised(
    normaliser: Normaliser, strings: Strings, i: int, column: int, kinds: Bytes, text: Bytes
) -> int:
    """Write string `i` of the labels' `STRING` or `NAME` column to `text`, and give its size."""
    written, at, is_ascii = strings.data[strings.offsets[i] : strings.offsets[i + 1]], 0, True
    while at < len(written):
        byte = written[at]
        if byte < 0x80:
            text[at] = byte + 32 * ((byte >= 65) & (byte <= 90))
            at += 1
        else:
            point, _, after = read_character(written, kinds, at)
            for n in range(after - at):
                text[at + n] = normaliser.forms[point] >> 8 * n
            at, is_ascii = after, False
    if is_ascii:
        return at
    keys, (offsets, data) = normaliser.keys, normaliser.exceptions
    found = lower_bound(keys, 0, len(keys), 2 * i + column)
    if found == len(keys) or keys[found] != 2 * i + column:
        return at
    normal = data[offsets[found] : offsets[found + 1]]
    for n in range(len(normal)):
        text[n] = normal[n]
    return len(normal)


@helper
def write_number(number: int, text: Bytes) -> int:
    """For a label that has no string. Gives how many digits it wrote."""
    n_digits, rest = 1, number // 10
    while rest:
        n_digits, rest = n_digits + 1, rest // 10
    for at in range(n_digits - 1, -1, -1):
        text[at], number = 48 + number % 10, number // 10
    return n_digits
