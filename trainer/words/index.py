"""From the labels' texts to all that the words source stores."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from model_store.inputs.alphabet import Alphabet, make_alphabet
from model_store.inputs.features import Vocabulary, feature_of, make_vocabulary
from model_store.inputs.strings import Strings
from model_store.inputs.tokens import TOKEN, find_tokens
from model_store.kernels.arrays import Floats, Indices, Longs, Reals, SparseRows, offsets_of
from model_store.kernels.jit import kernel
from model_store.model.words import MOST_LABEL_WORDS, LabelWords, Lexicon, Postings, Words
from trainer.runtime.arrays_on_disk import ROWS, SPACE, ArraysOnDisk
from trainer.runtime.job import Job, Task
from trainer.runtime.spans import split_by_size
from trainer.runtime.spill import Spool, empty_array
from trainer.words.endings import learn_endings
from trainer.words.lexicon import count_occurrences, find_words, index_near

_TEXTS, _WORDS = "label-texts", "words"


def train_words(texts: Strings, job: Job) -> Words | None:
    """For the labels of the stored matrices. None if their texts have no word."""
    disk = job.disk
    if _WORDS not in disk.names():
        if _TEXTS not in disk.names():
            disk.write(_TEXTS, texts)
        job.run("Words", [Task(_WORDS, 1, partial(_write_words, disk))])
        disk.remove([_TEXTS])
    words = disk.read(_WORDS, Words)
    return words if len(words.lexicon.counts) else None


def _write_words(disk: ArraysOnDisk) -> None:
    n_texts = len(disk.read(ROWS, SparseRows).offsets) - 1
    texts, forest = disk.read(_TEXTS, Strings), disk.read(SPACE, Vocabulary)
    disk.write(_WORDS, _index_words(texts, forest, n_texts, disk))


def _index_words(texts: Strings, forest: Vocabulary, n_texts: int, disk: ArraysOnDisk) -> Words:
    """`forest` is the trees' vocabulary, which was learnt from `n_texts` rows and labels."""
    terms, spellings = find_words(texts)
    vocabulary = make_vocabulary(terms, np.ones(len(terms), np.float32), 1)
    n_labels = len(texts.offsets) - 1

    def bm25_idf(n_with: Longs) -> Reals:
        """A label is scored as the cosine with the square roots of these would score it."""
        return np.log1p((n_labels - n_with + 0.5) / (n_with + 0.5))

    postings, labels = index_labels(texts, vocabulary, bm25_idf, disk.folder)
    counts = count_occurrences(spellings, np.diff(postings.offsets), forest, n_texts)
    near = index_near(spellings, np.argsort(-counts, kind="stable"))
    endings = learn_endings(spellings, counts, near)
    return Words(Lexicon(vocabulary, counts, spellings, near, endings), postings, labels)


def index_labels(
    texts: Strings,
    vocabulary: Vocabulary,
    find_idf: Callable[[Longs], Reals | Floats],
    folder: Path,
) -> tuple[Postings, LabelWords]:
    """It writes the vocabulary's idf, which `find_idf` gives from how many texts have each word."""
    n_labels, n_labels_with = len(texts.offsets) - 1, np.zeros(len(vocabulary.terms), np.int64)
    lengths, spool = np.empty(n_labels, np.int64), Spool(np.uint32, folder)
    for span in split_by_size(texts.offsets):
        some = lengths[span.start : span.stop]
        spool.append(_read(texts, make_alphabet(), vocabulary, span.start, some, n_labels_with))
    vocabulary.idf[:] = find_idf(n_labels_with)
    labels = LabelWords(offsets_of(lengths), spool.finish(), np.zeros(n_labels, np.float32))
    _weigh(labels, vocabulary.idf)
    norms = np.divide(1, np.sqrt(labels.masses), np.zeros_like(labels.masses), where=lengths > 0)
    places = np.argsort(-norms, kind="stable").astype(np.uint32)
    ranks = empty_array(n_labels_with.sum(), np.uint32, folder)
    postings = Postings(offsets_of(n_labels_with), ranks, places, norms[places])
    _post(labels, postings)
    return postings, labels


@kernel
def _read(
    texts: Strings,
    alphabet: Alphabet,
    vocabulary: Vocabulary,
    start: int,
    lengths: Longs,
    n_labels_with: Longs,
) -> Indices:
    """The distinct words of each label from `start` on, end to end.

    It writes how many each has to `lengths`, and adds the labels to `n_labels_with`.
    """
    tokens, n_words = np.empty(MOST_LABEL_WORDS, TOKEN), 0
    words = np.empty(texts.offsets[start + len(lengths)] - texts.offsets[start], np.uint32)
    for i in range(len(lengths)):
        text, first = texts.data[texts.offsets[start + i] : texts.offsets[start + i + 1]], n_words
        for token in tokens[: find_tokens(text, alphabet, tokens)]:
            words[n_words], at = feature_of(vocabulary, token.term), first
            while words[at] != words[n_words]:
                at += 1
            if at == n_words:
                n_labels_with[words[at]] += 1
                n_words += 1
        lengths[i] = n_words - first
    return words[:n_words]


@kernel
def _weigh(labels: LabelWords, idf: Floats) -> None:
    for place in range(len(labels.masses)):
        for word in labels.words[labels.offsets[place] : labels.offsets[place + 1]]:
            labels.masses[place] += idf[word]


@kernel
def _post(labels: LabelWords, postings: Postings) -> None:
    ends = postings.offsets[:-1].copy()
    for rank, place in enumerate(postings.places):
        for word in labels.words[labels.offsets[place] : labels.offsets[place + 1]]:
            postings.ranks[ends[word]] = rank
            ends[word] += 1
