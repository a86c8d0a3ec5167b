"""Making new and renamed ads findable by their names, with the model's own weights and vectors."""

import numpy as np

from model_store.catalogue.segment import EMPTY, Texts, novel_idf
from model_store.inputs.alphabet import Alphabet, make_alphabet
from model_store.inputs.features import Vocabulary, feature_of, look_up, make_vocabulary
from model_store.inputs.strings import (
    Strings,
    blank_strings,
    compare,
    join_strings,
    pack_stream,
    pack_strings,
    string_at,
    take_strings,
)
from model_store.inputs.text import normalise
from model_store.inputs.tokens import MOST_TOKENS, TOKEN, find_tokens
from model_store.kernels.arrays import (
    Bytes,
    DenseRows,
    Floats,
    Hashes,
    Longs,
    Mask,
    SparseRows,
)
from model_store.kernels.jit import kernel
from model_store.model.contents import Contents
from model_store.model.embeddings import (
    MOST_PIECES,
    N_DIMENSIONS,
    Clusters,
    Embeddings,
    PackedVectors,
    find_pieces,
    sum_pieces,
)
from model_store.model.words import Lexicon, Words
from trainer.embeddings.packing import index_vectors
from trainer.prepare.unit_rows import text_rows
from trainer.runtime.arrays_on_disk import LABEL_VECTORS
from trainer.runtime.job import Job
from trainer.runtime.spans import split_by_size
from trainer.runtime.spill import empty_array
from trainer.words.index import index_labels
from trainer.words.lexicon import find_words, index_near


def find_renamed(model: Contents, numbers: Longs, names: Strings) -> Mask:
    """Of some of the model's labels: whether the name has other words than the label's text."""
    own = _name_or_label(model.labels.take_names(numbers), model.labels.take_labels(numbers))
    is_renamed = (np.diff(names.offsets) > 0) & _differ(own, names)
    for i in np.flatnonzero(is_renamed).tolist():
        old, new = (normalise(string_at(side, i).decode()).split() for side in (own, names))
        is_renamed[i] = old != new
    return is_renamed


def index_texts(
    model: Contents, numbers: Longs, labels: Strings, names: Strings, job: Job
) -> Texts:
    """An ad that has no name is found by its label's own words, as in training."""
    n_ads = len(numbers)
    if n_ads == 0:
        return EMPTY.texts
    labels, names = _normalised(labels), _normalised(names)
    both = np.arange(2 * n_ads).reshape(2, n_ads).T.ravel()
    spellings = take_strings(join_strings([labels, names]), both)
    texts = _name_or_label(names, labels)
    blank = blank_strings(texts, np.ones(n_ads, bool))
    compared = blank, SparseRows(blank.offsets, *EMPTY.texts.vectors[1:])
    if not isinstance(model.space, Vocabulary):  # then only the filters read them
        texts = blank
    elif len(model.labels.arrays.texts.data):
        compared = texts, text_rows(model.space, [texts], job.threads, job.disk.folder)
    nearest = EMPTY.texts.labels, EMPTY.texts.clusters
    if model.embeddings:
        nearest = _embed(model.embeddings, texts, job)
    words = _index_words(model, texts, job)
    return Texts(numbers.astype(np.uint32), spellings, *compared, *words, *nearest)


def _name_or_label(names: Strings, labels: Strings) -> Strings:
    is_unnamed = np.diff(names.offsets) == 0
    which = np.arange(len(is_unnamed)) + len(is_unnamed) * is_unnamed
    return take_strings(join_strings([names, labels]), which)


def _normalised(strings: Strings) -> Strings:
    texts = (string_at(strings, i).decode() for i in range(len(strings.offsets) - 1))
    return pack_stream(map(normalise, texts))


def _index_words(model: Contents, texts: Strings, job: Job) -> tuple[Words, Bytes]:
    # One more word, which no ad need have, so that the lexicon is never empty.
    terms, spellings = find_words(_as_mapped(join_strings([texts, pack_strings([b"0"])])))
    vocabulary = make_vocabulary(terms, np.ones(len(terms), np.float32), 1)
    idf, is_novel = np.ones(len(terms), np.float32), np.ones(len(terms), np.uint8)
    if isinstance(model.space, Vocabulary):
        n_labels, n_texts = model.labels.n_trained, model.n_texts
        known = model.words.lexicon.vocabulary if model.words else model.space
        _weigh_words(terms, known, bool(model.words), model.space, n_texts, n_labels, idf, is_novel)
    postings, labels = index_labels(_as_mapped(texts), vocabulary, lambda _: idf, job.disk.folder)
    counts = np.diff(postings.offsets).astype(np.float32)
    commonest = np.argsort(-counts, kind="stable")
    near = index_near(spellings, commonest[is_novel[commonest] > 0])
    lexicon = Lexicon(vocabulary, counts, spellings, near, EMPTY.texts.words.lexicon.endings)
    return Words(lexicon, postings, labels), is_novel


def _as_mapped(strings: Strings) -> Strings:
    """Read-only, so that the kernels that training compiled serve here too."""
    offsets = strings.offsets.view()
    offsets.flags.writeable = False
    return strings._replace(offsets=offsets)


def _embed(embeddings: Embeddings, texts: Strings, job: Job) -> tuple[PackedVectors, Clusters]:
    n_ads = len(texts.offsets) - 1
    values = empty_array(n_ads * N_DIMENSIONS, np.float32, job.disk.folder)

    def embed(span: range) -> None:
        own = embeddings.pieces, embeddings.table, make_alphabet()
        _sum_texts(*own, texts, span.start, span.stop, values)

    list(job.threads.map(embed, split_by_size(texts.offsets)))
    job.disk.write(LABEL_VECTORS, DenseRows(np.arange(n_ads + 1) * N_DIMENSIONS, values))
    return index_vectors(n_ads, job)


@kernel
def _differ(left: Strings, right: Strings) -> Mask:
    differs = np.empty(len(left.offsets) - 1, np.bool_)
    for i in range(len(differs)):
        differs[i] = compare(left, i, right, i) != 0
    return differs


@kernel
def _weigh_words(
    terms: Hashes,
    known: Vocabulary,
    has_lexicon: bool,
    forest: Vocabulary,
    n_texts: int,
    n_labels: int,
    idf: Floats,
    is_novel: Bytes,
) -> None:
    for i in range(len(terms)):
        word = feature_of(known, terms[i]) if has_lexicon else -1
        is_novel[i] = word < 0
        idf[i] = novel_idf(forest, n_texts, n_labels, terms[i]) if word < 0 else known.idf[word]


@kernel
def _sum_texts(
    pieces: Vocabulary,
    table: np.ndarray,
    alphabet: Alphabet,
    texts: Strings,
    start: int,
    stop: int,
    values: Floats,
) -> None:
    tokens, terms = np.empty(MOST_TOKENS, TOKEN), np.empty(MOST_PIECES, np.uint64)
    known = np.empty(MOST_PIECES, np.int64)
    for i in range(start, stop):
        text = texts.data[texts.offsets[i] : texts.offsets[i + 1]]
        n_terms = find_pieces(tokens[: find_tokens(text, alphabet, tokens)], terms)
        n_known = look_up(pieces, terms[:n_terms], known)[0]
        sum_pieces(table, pieces.idf, known[:n_known], values[i * N_DIMENSIONS :])
