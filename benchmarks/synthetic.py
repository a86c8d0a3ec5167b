"""Synthetic ad-like rows at any size: python -m benchmarks.synthetic --labels N --rows N OUT.jsonl

A topic is a brand's product, and has ten traits. Its labels are search queries: the brand and the
product, with up to two of the traits. A row is a page that shows three traits among other words,
and its labels are queries that fit it, with one that may not. Every word is made up, and words,
topics and traits each follow Zipf's law.
"""

import argparse
import itertools
import math
from pathlib import Path

import numpy as np

from model_store.disk.atomic import atomic_write

_CHUNK = 2**15
_N_TRAITS, _N_BRANDS, _N_JARGON = 10, 8, 64  # of a topic, of a product, and of a department
_DEPARTMENT_TOPICS = 256
_N_QUERIES = 6  # drawn for a row, some of them twice
_SHOWN = 0.85  # the chance that a page names its brand, its product, or a given trait
_NONE = -1
# A query's traits, by its place in the topic.
_QUERIES = np.array(
    [(_NONE, _NONE)]
    + [(trait, _NONE) for trait in range(_N_TRAITS)]
    + sorted(itertools.combinations(range(_N_TRAITS), 2), key=sum)
)
_PLACES = np.zeros((_N_TRAITS + 1, _N_TRAITS + 1), np.int64)
for _place, (_a, _b) in enumerate(_QUERIES):
    _PLACES[_a, _b] = _PLACES[_b, _a] = _PLACES[_a, _a if _b == _NONE else _b] = _place
_SYLLABLES = np.array(list(itertools.product(b"bdfghjklmnprstvz", b"aeiou")), np.uint8)
_MOST_SYLLABLES = 6
_COMMON, _TRAIT, _BRAND, _PRODUCT = range(4)  # a word's number, modulo 4


def write_rows(path: Path, n_labels: int, n_rows: int, seed: int = 0, part: str = "train") -> None:
    """Each label has a row in the `train` part. The `test` part has new pages, of any label."""
    if part == "train" and n_rows < n_labels:
        raise ValueError("every label needs a row of its own; ask for more rows")
    stride = next(s for s in itertools.count(int(0.618 * n_labels)) if math.gcd(s, n_labels) == 1)
    with atomic_write(path, sync=False) as file:
        for start in range(0, n_rows, _CHUNK):
            rng = np.random.default_rng([seed, part == "test", start])
            rows = np.arange(start, min(start + _CHUNK, n_rows))
            homes = _popular_labels(n_labels, len(rows), rng)
            if part == "train":  # evenly through the file, rows take the labels in turn
                turns = rows * n_labels // n_rows
                is_turn = turns != (rows - 1) * n_labels // n_rows
                homes = np.where(is_turn, turns * stride % n_labels, homes)
            else:
                homes[::2] = rng.integers(n_labels, size=len(homes[::2]))
            file.write(_lines(*_pages(homes, n_labels, seed, rng), n_labels, seed))


def _zipf(shares: np.ndarray, count: int) -> np.ndarray:
    """Uniform numbers from 0 to 1, as ranks under `count`."""
    return np.minimum(((count + 1) ** shares).astype(np.int64) - 1, count - 1)


def _chance(seed: int, kind: int, keys: np.ndarray) -> np.ndarray:
    """A uniform number that is fixed for each key, so that no table grows with the labels."""
    bits = keys.astype(np.uint64) * np.uint64(4) + np.uint64(kind + (seed << 40) & 2**64 - 1)
    for _ in range(3):
        bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    return bits / 2.0**64


def _popular_labels(n_labels: int, count: int, rng: np.random.Generator) -> np.ndarray:
    topics = _zipf(rng.random(count), -(-n_labels // len(_QUERIES)))
    return (topics * len(_QUERIES) + _zipf(rng.random(count), len(_QUERIES))) % n_labels


def _topic_words(topics: np.ndarray, traits: np.ndarray, n_labels: int, seed: int) -> np.ndarray:
    """The words of some traits, then the brand and the product. Topics differ in the last two."""
    topics = topics[..., None]
    trait = _zipf(_chance(seed, _TRAIT, topics * _N_TRAITS + traits), n_labels // 200 + 1)
    brand = _zipf(_chance(seed, _BRAND, topics), n_labels // 1000 + 1)
    words = (
        np.where(traits == _NONE, _NONE, 4 * (trait * _N_TRAITS + traits) + _TRAIT),
        4 * (brand * _N_BRANDS + topics % _N_BRANDS) + _BRAND,
        4 * (topics // _N_BRANDS) + _PRODUCT,
    )
    return np.concatenate(words, axis=-1)


def _pages(
    homes: np.ndarray, n_labels: int, seed: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each page's words and labels, padded with `_NONE`. A page has its home label."""
    n_rows = len(homes)
    topics, places = np.divmod(homes, len(_QUERIES))
    traits = _zipf(rng.random((n_rows, 3)), _N_TRAITS)
    traits[:, :2] = np.where(_QUERIES[places] == _NONE, traits[:, :2], _QUERIES[places])
    named = _topic_words(topics, traits, n_labels, seed)
    named[rng.random(named.shape) > _SHOWN] = _NONE
    slots = topics[:, None] // _DEPARTMENT_TOPICS * _N_JARGON
    slots = slots + _zipf(rng.random((n_rows, 3)), _N_JARGON)
    jargon = 4 * (_chance(seed, _COMMON, slots) * (n_labels // 10 + 1)).astype(np.int64)
    common = 4 * _zipf(rng.random((n_rows, 10)), n_labels)
    common[np.arange(10) >= rng.integers(2, 11, (n_rows, 1))] = _NONE

    offered = np.column_stack([traits, np.full(n_rows, _NONE)])
    asked = np.take_along_axis(offered, rng.integers(4, size=(n_rows, 2 * _N_QUERIES)), axis=1)
    queries = _PLACES[asked[:, ::2], asked[:, 1::2]]
    queries[:, 1] = rng.integers(len(_QUERIES), size=n_rows)
    labels = topics[:, None] * len(_QUERIES) + queries
    labels[np.arange(_N_QUERIES) >= rng.integers(2, _N_QUERIES + 1, (n_rows, 1))] = _NONE
    labels[labels >= n_labels] = _NONE
    labels[:, 0] = homes
    labels = -np.sort(-labels, axis=1)
    labels[:, 1:][labels[:, 1:] == labels[:, :-1]] = _NONE
    return np.column_stack([named, jargon, common]), labels


def _lines(words: np.ndarray, labels: np.ndarray, n_labels: int, seed: int) -> bytes:
    """JSON Lines, made as a table of bytes in which a zero stands for nothing."""
    topics, places = np.divmod(np.maximum(labels, 0), len(_QUERIES))
    queries = _spell(_topic_words(topics, _QUERIES[places], n_labels, seed))
    quoted = _side_by_side(b', "', queries, b'"') * (labels != _NONE)[..., None]
    quoted[:, 0, :2] = 0
    listed = quoted.reshape(len(labels), -1)
    table = _side_by_side(b'{"text": "', _spell(words), b'", "labels": [', listed, b"]}\n")
    return table[table != 0].tobytes()


def _spell(words: np.ndarray) -> np.ndarray:
    """The last axis becomes a phrase, which ends in a word."""
    rest, letters = np.where(words == _NONE, 0, words + len(_SYLLABLES)), []
    is_later = np.cumsum(words != _NONE, axis=-1) > 1
    letters.append((is_later & (words != _NONE))[..., None] * np.uint8(ord(" ")))
    for _ in range(_MOST_SYLLABLES):
        if rest.any():
            letters.append(_SYLLABLES[rest % len(_SYLLABLES)] * (rest > 0)[..., None])
            rest = rest // len(_SYLLABLES)
    return np.concatenate(letters, axis=-1).reshape(*words.shape[:-1], -1)


def _side_by_side(*parts: bytes | np.ndarray) -> np.ndarray:
    shape = next(part.shape[:-1] for part in parts if isinstance(part, np.ndarray))
    arrays = [np.frombuffer(p, np.uint8) if isinstance(p, bytes) else p for p in parts]
    return np.concatenate([np.broadcast_to(a, (*shape, a.shape[-1])) for a in arrays], axis=-1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write synthetic ad-like rows as JSON Lines.")
    parser.add_argument("out", type=Path)
    parser.add_argument("--labels", type=int, required=True)
    parser.add_argument("--rows", type=int, help="twice the labels by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--part", choices=["train", "test"], default="train")
    given = parser.parse_args()
    n_rows = 2 * given.labels if given.rows is None else given.rows
    if min(given.labels, n_rows) < 1 or given.seed < 0:
        parser.error("--labels and --rows must be 1 or more, and --seed 0 or more")
    try:
        write_rows(given.out, given.labels, n_rows, given.seed, given.part)
    except (ValueError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
