"""A run's directory: which blocks of its group have a segment, and where each lies.

A run starts with one byte, n - 1, for its n segments. Then come the directory and the segments, in
the order of their blocks. Sizes and offsets count pairs of bytes.

- A short run lists n blocks and then n sizes, a byte each. One vector comparison searches it.
- A long run has four bytes that count the segments before each quarter of the group, a bit for
  each block in four 64-bit words, and n + 1 offsets of 16 bits.

A segment as long as its block's padded width is dense, with an int8 weight for every column. A
shorter one is pairs of a column within the block and its weight.
"""

from model_store.kernels.arrays import Bytes, Indices, Longs
from model_store.kernels.jit import helper
from model_store.kernels.simd import (
    N_BYTES,
    count_and_sum_below,
    count_ones,
    load_int64,
    load_uint16,
    trailing_zeros,
    unsigned,
)
from model_store.model.forest import GROUP_BLOCKS

LONGEST_SHORT = N_BYTES
_N_WORDS = GROUP_BLOCKS // 64
_RANKS, _WORDS, _OFFSETS = 1, 1 + _N_WORDS, 1 + 9 * _N_WORDS  # places in a long run


@helper
def header_size(n_segments: int) -> int:
    """The bytes of a run that come before its segments."""
    return 2 * n_segments + (1 if n_segments <= LONGEST_SHORT else _OFFSETS + 2)


@helper
def find_segment(runs: Bytes, run: int, block: int) -> tuple[bool, int, int]:
    """Whether a block of the run's group has a segment and, if so, its start and size in bytes."""
    n_segments = runs[unsigned(run)] + 1
    if n_segments <= LONGEST_SHORT:
        is_there, offset, n_pairs = _find_in_short(runs, run, n_segments, block)
    else:
        is_there, offset, n_pairs = _find_in_long(runs, run, block)
    return is_there, run + header_size(n_segments) + 2 * offset, 2 * n_pairs


@helper
def _find_in_short(runs: Bytes, run: int, n_segments: int, block: int) -> tuple[bool, int, int]:
    rank, offset = count_and_sum_below(runs, run + 1, n_segments, block)
    is_there = (rank < n_segments) & (runs[unsigned(run + 1 + rank)] == block)
    return is_there, offset, runs[unsigned(run + 1 + n_segments + rank)] + 0


@helper
def _find_in_long(runs: Bytes, run: int, block: int) -> tuple[bool, int, int]:
    quarter, bit = block >> 6, block & 63
    word = load_int64(runs, run + _WORDS + 8 * quarter)
    rank = runs[unsigned(run + _RANKS + quarter)] + count_ones(word & ~(-1 << bit))
    offset = load_uint16(runs, run + _OFFSETS + 2 * rank)
    return (word >> bit) & 1 == 1, offset, load_uint16(runs, run + _OFFSETS + 2 * rank + 2) - offset


@helper
def write_header(runs: Bytes, run: int, blocks: Indices, sizes: Bytes) -> None:
    """For segments of these blocks, which are ascending and in one group."""
    n_segments = len(blocks)
    runs[run] = n_segments - 1
    if n_segments <= LONGEST_SHORT:
        for i in range(n_segments):
            runs[run + 1 + i], runs[run + 1 + n_segments + i] = blocks[i] % GROUP_BLOCKS, sizes[i]
        return
    runs[run + _RANKS : run + _OFFSETS + 2] = 0
    end = 0
    for i in range(n_segments):
        block, at = blocks[i] % GROUP_BLOCKS, run + _OFFSETS + 2 * i + 2
        runs[run + _WORDS + (block >> 3)] |= 1 << (block & 7)
        for quarter in range((block >> 6) + 1, _N_WORDS):
            runs[run + _RANKS + quarter] += 1
        end += sizes[i]
        runs[at], runs[at + 1] = end & 255, end >> 8


@helper
def read_long_header(runs: Bytes, run: int, blocks: Longs, sizes: Longs) -> bool:
    """List a long run's blocks and sizes. Says whether its parts agree with each other."""
    n_segments, rank = runs[run] + 1, 0
    for quarter in range(_N_WORDS):
        word = load_int64(runs, run + _WORDS + 8 * quarter)
        if runs[run + _RANKS + quarter] != rank or rank + count_ones(word) > n_segments:
            return False
        while word:
            at = run + _OFFSETS + 2 * rank
            blocks[rank] = 64 * quarter + trailing_zeros(word)
            sizes[rank] = load_uint16(runs, at + 2) - load_uint16(runs, at)
            word, rank = word & (word - 1), rank + 1
    return bool(rank == n_segments and load_uint16(runs, run + _OFFSETS) == 0)
