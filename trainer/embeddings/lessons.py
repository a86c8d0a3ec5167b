"""What the embeddings learn from: which pieces have a vector, and each text as a list of them.

A *piece* is a token, a pair of neighbouring tokens, or a trigram of letters.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from model_store.inputs.alphabet import Alphabet, make_alphabet
from model_store.inputs.features import Vocabulary, look_up, make_vocabulary
from model_store.inputs.strings import Strings
from model_store.inputs.tokens import MOST_TOKENS, TOKEN, find_tokens
from model_store.kernels.arrays import Floats, Hashes, Indices, Longs, Mask, SparseRows, offsets_of
from model_store.kernels.jit import helper, kernel
from model_store.model.embeddings import MOST_PIECES, find_pieces
from trainer.prepare.examples import Examples
from trainer.prepare.vocabulary import count_terms, keep_distinct
from trainer.runtime.job import Job
from trainer.runtime.spans import TextSpan, text_spans
from trainer.runtime.sparse import as_scipy, from_scipy
from trainer.runtime.spill import Spool

# A piece gets a vector only if this many texts have it. A pair or a trigram is doubtful, and needs
# the larger number, unless the labels' texts alone reach the smaller one.
_FEWEST_TEXTS, _FEWEST_IF_DOUBTFUL = 3, 10
_MOST_CHOSEN = 2**18  # pieces
_MOST_COUNTED = 2**22  # texts. Of more, an even sample shows which pieces are the commonest.
_TOKEN_PRIORITY = 4  # multiplies a token's count when the commonest pieces are chosen
_OTHER_WEIGHT = 0.4  # multiplies the weight of a pair or a trigram
# A label with this many rows gets a vector of its own too, for what its text does not say.
_FEWEST_ROWS, _MOST_OWN = 2, 2**18
NO_OWN = 2**32 - 1


class Lessons(NamedTuple):
    """The table has a row for each piece, and then one for each label that has its own."""

    pieces: Vocabulary
    weights: Floats  # of each row of the table, in a text's sum
    own: Indices  # by place: the label's row of the table, or `NO_OWN`
    offsets: Longs  # where each text starts in `texts`: first the rows', and then the labels'
    texts: Indices  # their pieces, end to end
    label_rows: SparseRows
    row_labels: SparseRows


@helper
def count_rows(lessons: Lessons) -> int:
    return len(lessons.row_labels.offsets) - 1


def make_lessons(examples: Examples, job: Job) -> Lessons:
    assert isinstance(examples.rows, Strings)
    n_rows, n_labels = len(examples.rows.offsets) - 1, len(examples.numbers)
    labels = examples.texts or Strings(np.zeros(n_labels + 1, np.int64), examples.rows.data[:0])
    spans = text_spans([examples.rows, labels])
    pieces = _choose_pieces(examples.rows, labels, job)
    lengths, texts = [], Spool(np.uint32, job.disk.folder)
    convert = partial(_list_pieces, make_alphabet(), pieces)
    for span_lengths, span_pieces in job.threads.map(lambda span: convert(*span), spans):
        lengths.append(span_lengths)
        texts.append(span_pieces)
    counts = examples.counts
    fewest = _FEWEST_ROWS if examples.texts else 1
    owners = np.sort(np.argsort(-counts, kind="stable")[: min((counts >= fewest).sum(), _MOST_OWN)])
    own = np.full(n_labels, NO_OWN, np.uint32)
    own[owners] = len(pieces.terms) + np.arange(len(owners))
    weights = np.append(pieces.idf, np.ones(len(owners), np.float32))
    row_labels = from_scipy(as_scipy(examples.label_rows, n_rows).T.tocsr())
    offsets = offsets_of(np.concatenate(lengths))
    return Lessons(pieces, weights, own, offsets, texts.finish(), examples.label_rows, row_labels)


def _choose_pieces(rows: Strings, labels: Strings, job: Job) -> Vocabulary:
    """The commonest pieces of the rows and the labels' texts. `idf` holds their weights."""
    step = -(-(len(rows.offsets) + len(labels.offsets)) // _MOST_COUNTED)
    of_rows, of_labels = text_spans([rows])[::step], text_spans([labels])[::step]
    in_labels, _ = _count_pieces(of_labels, None, job)
    terms, counts = _count_pieces(of_rows + of_labels, in_labels, job)
    n_texts = sum(stop - start for _, start, stop in of_rows + of_labels)
    is_token = _is_token(terms)
    priorities = np.where(is_token, _TOKEN_PRIORITY * counts, counts)
    kept = np.sort(np.argsort(-priorities, kind="stable")[:_MOST_CHOSEN])
    rarities = np.log((1 + n_texts) / counts[kept]) / np.log(1 + n_texts)
    weights = np.sqrt(rarities + 0.02) * np.where(is_token[kept], 1, _OTHER_WEIGHT)
    return make_vocabulary(terms[kept], weights.astype(np.float32), 1)


def _count_pieces(spans: list[TextSpan], sure: Hashes | None, job: Job) -> tuple[Hashes, Longs]:
    """The pieces that enough texts have, ascending, and how many have each.

    A pair or a trigram is doubtful unless it is among the ascending `sure`. Without those, none is.
    """

    padded = None if sure is None else np.append(sure, np.uint64(2**64 - 1))

    def keep(terms: Hashes, counts: Longs) -> tuple[Hashes, Longs]:
        is_kept = counts >= _FEWEST_TEXTS
        if padded is not None:
            is_sure = padded[padded.searchsorted(terms)] == terms
            is_kept &= is_sure | _is_token(terms) | (counts >= _FEWEST_IF_DOUBTFUL)
        return terms[is_kept], counts[is_kept]

    alphabet = make_alphabet()
    runs = job.threads.map(lambda span: np.sort(_distinct_pieces(alphabet, *span)), spans)
    return count_terms(runs, keep, job.threads, job.disk.folder)


def _is_token(terms: Hashes) -> Mask:
    is_odd: Mask = (terms & 1) == 1
    return is_odd


@kernel
def _distinct_pieces(alphabet: Alphabet, texts: Strings, start: int, stop: int) -> Hashes:
    """The pieces of some texts, each once for every text that has it."""
    tokens, size = np.empty(MOST_TOKENS, TOKEN), 0
    terms = np.empty(3 * (texts.offsets[stop] - texts.offsets[start]), np.uint64)
    for i in range(start, stop):
        text = texts.data[texts.offsets[i] : texts.offsets[i + 1]]
        n_tokens = find_tokens(text, alphabet, tokens)
        size += keep_distinct(terms[size : size + find_pieces(tokens[:n_tokens], terms[size:])])
    return terms[:size]


@kernel
def _list_pieces(
    alphabet: Alphabet, pieces: Vocabulary, texts: Strings, start: int, stop: int
) -> tuple[Longs, Longs]:
    """How many known pieces each of some texts has, and all of those, end to end."""
    tokens, terms = np.empty(MOST_TOKENS, TOKEN), np.empty(MOST_PIECES, np.uint64)
    lengths, size = np.empty(stop - start, np.int64), 0
    known = np.empty(3 * (texts.offsets[stop] - texts.offsets[start]), np.int64)
    for i in range(start, stop):
        text = texts.data[texts.offsets[i] : texts.offsets[i + 1]]
        n_tokens = find_tokens(text, alphabet, tokens)
        n_terms = find_pieces(tokens[:n_tokens], terms)
        lengths[i - start] = look_up(pieces, terms[:n_terms], known[size:])[0]
        size += lengths[i - start]
    return lengths, known[:size]
