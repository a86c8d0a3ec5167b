"""Training the embeddings, beside numpy."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from model_store.inputs.strings import string_at
from model_store.kernels.arrays import offsets_of
from model_store.kernels.jit import kernel
from model_store.model.embeddings import PART_SIZE
from model_store.model.settings import Settings
from tests.released.reader_2 import Reader2, VectorSearch
from tests.released.tokens import pieces_of, tokens_of
from tests.released.words import normalised
from tests.samples import dense, unit
from tests.shop import N_ADS, NAMES, queries
from trainer.embeddings.batches import BATCH, Course, draw_batch, new_batch
from trainer.embeddings.descent import Part, descend
from trainer.embeddings.encoding import encode_labels, encode_rows
from trainer.embeddings.lessons import NO_OWN, make_lessons
from trainer.prepare.selection import select_examples
from trainer.readers.memory import read_memory
from trainer.runtime.arrays_on_disk import ArraysOnDisk
from trainer.runtime.job import Job
from trainer.runtime.progress import silent

N_ROWS = 300


@pytest.fixture(scope="module")
def made(pages, tmp_path_factory):
    """The examples, and their lessons."""
    disk, rows = ArraysOnDisk(tmp_path_factory.mktemp("lessons")), [p[:N_ROWS] for p in pages]
    with ThreadPoolExecutor(1) as pool:
        examples, *_ = select_examples(read_memory(*rows), None, Settings(), pool)
        return examples, make_lessons(examples, Job(Settings(), disk, pool, pool, silent))


def course_of(lessons):
    order = np.arange(len(lessons.own), dtype=np.uint32)[::-1].copy()
    return Course(order, offsets_of(np.diff(lessons.label_rows.offsets)[order]), 7, 10, 4)


@kernel
def draw(lessons, course, number):
    batch = new_batch(lessons)
    size = BATCH + draw_batch(lessons, course, number, batch)
    return batch.texts[:size], batch.offsets[: size + 1], batch.pieces


def test_texts_are_lists_of_the_pieces_that_enough_of_them_have(made):
    examples, lessons = made
    texts = [string_at(examples.rows, i) for i in range(N_ROWS)]
    texts += [string_at(examples.texts, i) for i in range(len(lessons.own))]
    pieces = [pieces_of(tokens_of(text.decode())) for text in texts]
    counts = Counter(piece for own in pieces for piece in set(own))
    named = Counter(piece for own in pieces[N_ROWS:] for piece in set(own))
    kept = {p for p, n in counts.items() if n >= (3 if p & 1 or named[p] >= 3 else 10)}
    assert lessons.pieces.terms.tolist() == sorted(kept)
    for own, listed in zip(pieces, np.split(lessons.texts, lessons.offsets[1:-1]), strict=True):
        assert sorted(lessons.pieces.terms[listed]) == sorted(p for p in own if p in kept)
    assert ((lessons.own != NO_OWN) == (examples.counts >= 2)).all()


def test_batch_has_rows_with_a_true_label_each_and_labels_once(made):
    _, lessons = made
    truth, seen = dense(lessons.row_labels, len(lessons.own)), set()
    for number in range(40):
        texts, offsets, pieces = draw(lessons, course_of(lessons), number)
        rows, labels = texts[:BATCH], texts[BATCH:] - N_ROWS
        assert len(set(labels)) == len(labels)
        assert truth[rows][:, labels].any(axis=1).all()
        for text, some in zip(texts, np.split(pieces, offsets[1:]), strict=False):
            own = lessons.texts[lessons.offsets[text] : lessons.offsets[text + 1]].tolist()
            assert some.tolist() in (own, [*own, lessons.own[max(text - N_ROWS, 0)]])
        seen |= set(labels)
    assert len(seen) > 0.99 * len(lessons.own)


def test_one_batch_moves_the_table_as_adagrad_on_the_softmax_does(made):
    _, lessons = made
    course, n_pieces = course_of(lessons), len(lessons.weights)
    table = np.random.default_rng(0).normal(0, 0.1, (n_pieces, PART_SIZE))
    part = Part(table.astype(np.float32).ravel(), np.full(n_pieces, 0.5, np.float32))
    descend(lessons, course, 0, 1, part)

    texts, offsets, pieces = draw(lessons, course, 0)
    lists, squares = np.split(pieces, offsets[1:])[:-1], np.full(n_pieces, 0.5)
    sums = np.array([lessons.weights[some] @ table[some] for some in lists])
    vectors = unit(sums)
    rows, labels = vectors[:BATCH], vectors[BATCH:]
    odds = np.exp(15 * rows @ labels.T)
    truth = dense(lessons.row_labels, len(lessons.own))[texts[:BATCH]][:, texts[BATCH:] - N_ROWS]
    errors = odds / odds.sum(axis=1, keepdims=True) - truth / truth.sum(axis=1, keepdims=True)
    slopes = np.vstack([errors @ labels, errors.T @ rows])
    slopes -= (slopes * vectors).sum(axis=1, keepdims=True) * vectors
    slopes /= np.linalg.norm(sums, axis=1, keepdims=True)
    for some, slope in zip(lists, slopes, strict=True):
        for piece in some:
            squares[piece] += slope @ slope
            table[piece] -= 0.4 * slope / np.sqrt(squares[piece])
    np.testing.assert_allclose(part.squares, squares, rtol=1e-3)
    np.testing.assert_allclose(part.table, table.ravel(), atol=1e-3)


def test_label_without_rows_has_the_vector_of_its_name(shop_file):
    file = Reader2(shop_file)
    for label in list(file.places)[::100]:
        if file.arrays["label_counts.counts"][file.places[label]] == 0:
            search = VectorSearch(file, normalised(NAMES[file._spell(label)]))
            closeness = search.inputs(file.places[label])["closeness"]
            assert closeness == pytest.approx(float(search.share > 0), abs=0.01)


def test_clusters_lead_to_most_of_the_nearest_labels(shop_file):
    file, n_found = Reader2(shop_file), 0
    for text in queries(30, 5, range(N_ADS))[0]:
        search = VectorSearch(file, text)
        nearest = file.arrays["clusters.places"][np.argsort(-search.cosines)[:10]]
        n_found += np.isin(nearest, search.best(24)).sum()
    assert n_found > 0.5 * 300  # it reads a tenth of the labels


def test_label_adds_half_the_direction_of_its_rows_to_its_own(made):
    _, lessons = made
    table = np.random.default_rng(0).normal(0, 0.1, (len(lessons.weights), PART_SIZE))
    flat, n_labels = table.astype(np.float32).ravel(), len(lessons.own)
    of_rows, found = np.empty(N_ROWS * PART_SIZE, np.int8), np.empty((n_labels, PART_SIZE), "f4")
    for start in range(0, N_ROWS, 128):
        encode_rows(lessons, flat, of_rows, 128, start)
    encode_labels(lessons, flat, of_rows, 0, found)

    lists = np.split(lessons.texts, lessons.offsets[1:-1])
    sums = np.array([lessons.weights[some] @ table[some] for some in lists])
    has_own = lessons.own != NO_OWN
    sums[N_ROWS:][has_own] += table[lessons.own[has_own]]
    centres = unit(dense(lessons.label_rows, N_ROWS) @ unit(sums[:N_ROWS]))
    np.testing.assert_allclose(found, unit(unit(sums[N_ROWS:]) + centres / 2), atol=0.005)
