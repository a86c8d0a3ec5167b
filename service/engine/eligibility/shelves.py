"""A catalogue, as kernels take it.

Its segments have some seventy arrays, and few steps of a search need any. So they stay bundled
until a step asks for one, and neither compiling nor a search without a catalogue pays for them.
"""

from typing import NamedTuple

import numpy as np

from model_store.catalogue.segment import BASE, DELTA, EMPTY, NO_VALUE, Ads, Segment, Texts
from model_store.kernels.arrays import Longs
from model_store.kernels.bitmaps import has, ones_by_word
from model_store.kernels.bundles import kind_of, make_bundle
from model_store.kernels.jit import helper, routine
from model_store.kernels.references import unbundle
from model_store.kernels.simd import count_ones

_ADS, _TEXTS = kind_of(EMPTY.ads), kind_of(EMPTY.texts)
_ADS_SIZE = len(make_bundle(EMPTY.ads))
_SEGMENT_SIZE = _ADS_SIZE + len(make_bundle(EMPTY.texts))


class Shelves(NamedTuple):
    servable: Longs  # a bitmap, which is empty if there is no catalogue
    bundles: Longs  # of each segment's `Ads` and `Texts`
    n_servable: int
    has_keywords: int  # whether any ad has negative keywords
    longest_text: int  # in bytes, of a new or renamed ad; 0 if there is none


NO_SHELVES = Shelves(EMPTY.live, EMPTY.live, 0, 0, 0)


def make_shelves(segments: tuple[Segment, Segment], servable: Longs) -> Shelves:
    """The caller keeps the segments alive."""
    return Shelves(
        servable,
        np.concatenate([make_bundle((segment.ads, segment.texts)) for segment in segments]),
        int(ones_by_word(servable).sum()),
        int(any(len(segment.ads.keywords.kinds) for segment in segments)),
        max(int(np.diff(segment.texts.spellings.offsets).max(initial=0)) for segment in segments),
    )


@helper
def ads_of(shelves: Shelves, segment: int) -> Ads:
    ads: Ads = unbundle(_ADS, shelves.bundles[segment * _SEGMENT_SIZE :])
    return ads


@helper
def texts_of(shelves: Shelves, segment: int) -> Texts:
    texts: Texts = unbundle(_TEXTS, shelves.bundles[segment * _SEGMENT_SIZE + _ADS_SIZE :])
    return texts


@routine
def locate(shelves: Shelves, label: int) -> tuple[int, int]:
    """The segment and the row of a servable ad."""
    changed = ads_of(shelves, DELTA).bits
    segment = DELTA if len(changed) and has(changed, label) else BASE
    ads = ads_of(shelves, segment)
    lower = ads.bits[label >> 6] & ~(-1 << (label & 63))
    return segment, ads.before[label >> 6] + count_ones(lower)


@routine
def locate_text(shelves: Shelves, label: int) -> tuple[int, int]:
    """A new or renamed ad's segment and its place among the texts there. Any other's is -1."""
    segment, row = locate(shelves, label)
    place = ads_of(shelves, segment).places[row] + 0
    return segment, -1 if place == NO_VALUE else place


@routine
def read_cell(shelves: Shelves, label: int, column: int) -> tuple[float, int]:
    """An ad's value as a number, and its group. An empty cell gives 0 and -1."""
    segment, row = locate(shelves, label)
    ads = ads_of(shelves, segment)
    at, codes = column * len(ads.places) + row, ads.columns.codes
    if at >= len(codes) or codes[at] == NO_VALUE:
        return 0.0, -1
    return ads.columns.numbers[codes[at]], ads.columns.groups[codes[at]]
