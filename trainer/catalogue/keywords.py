"""An ad's negative keywords: `[exact]`, `"phrase"`, or bare words that match in any order."""

import re

import numpy as np

from model_store.catalogue.segment import BROAD, EXACT, NO_VALUE, PHRASE, Keywords
from model_store.errors import DataError
from model_store.inputs.strings import Strings, pack_stream
from model_store.inputs.text import character_kinds, next_word, normalise
from model_store.kernels.arrays import Bytes, Longs, offsets_of
from model_store.kernels.jit import kernel
from trainer.catalogue.table import Column
from trainer.readers.row_labels import is_written_list, split_cell

# Ad platforms put a minus before one. A spreadsheet may curl its quotes. 1,000 is one word, and
# 12" is a size.
_ENTRY = re.compile(
    r"""(?x) \s*+ -?+ (?: \[([^\[\]|]*+)\] | ["“„]([^"“”|]*+)["”“]
    | (?!["“„]) ((?:[^\[\]|,;\n]|(?<=\d),(?=\d))*+) ) [ \t]*+ (?:[|,;\n]|\Z)"""
)


def split_keywords(cell: str) -> list[str]:
    """Each entry as it is stored: in brackets, in straight quotes, or bare."""
    if is_written_list(cell) and re.search("['\"]", cell):  # [2024] is one entry
        items = (str(item) for item in split_cell(cell, "|") if item is not None)
        return [entry for item in items for entry in split_keywords(item)]
    entries, at = [], 0
    while at < len(cell):
        if not (found := _ENTRY.match(cell, at)):
            rest = cell[at : at + 40].strip()
            raise DataError(f'cannot read {rest!r}; close each [ and ", and put | between entries')
        (exact, phrase, bare), at = found.groups(), found.end()
        if words := (exact or phrase or bare or "").strip():
            entries.append(f"[{words}]" if exact else f'"{words}"' if phrase else words)
    return [entry.encode(errors="replace").decode() for entry in dict.fromkeys(entries)]


def compile_keywords(column: Column | None, n_rows: int) -> Keywords:
    """An entry with no word in it matches nothing, and so is left out."""
    lists = column.lists() if column else []
    texts = pack_stream(normalise(entry) for entries in lists for entry in entries)
    kinds = [{"[": EXACT, '"': PHRASE}.get(e[0], BROAD) for entries in lists for e in entries]
    sizes = np.zeros(len(kinds), np.int64)
    words = _hash_words(texts, character_kinds(), sizes) if kinds else sizes
    entries = offsets_of(sizes > 0)[offsets_of(list(map(len, lists)))]
    codes = column.codes if column else np.full(n_rows, -1)
    of_rows = np.where(codes >= 0, codes, NO_VALUE).astype(np.uint32)
    kept = np.array(kinds, np.uint8)[sizes > 0]
    return Keywords(of_rows, entries, kept, offsets_of(sizes[sizes > 0]), words)


@kernel
def _hash_words(texts: Strings, kinds: Bytes, sizes: Longs) -> Longs:
    words, n_words = np.empty(len(texts.data), np.int64), 0
    for i in range(len(sizes)):
        text, at = texts.data[texts.offsets[i] : texts.offsets[i + 1]], 0
        while at < len(text):
            word, start, at = next_word(text, kinds, at)
            if start < at:
                words[n_words], n_words, sizes[i] = np.int64(word), n_words + 1, sizes[i] + 1
    return words[:n_words]
