"""Training the sources that go beside the trees, and telling the user what each adds."""

import math
from collections.abc import Sequence

import numpy as np

from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Indices, Reals
from model_store.model.contents import Contents
from model_store.model.embeddings import Embeddings
from model_store.model.reranker import SOURCE_INPUTS, TEXT_INPUTS, Input
from model_store.model.settings import SOURCES, Settings, Source
from model_store.model.words import Words
from trainer.embeddings.training import train_embeddings
from trainer.prepare.examples import Examples
from trainer.runtime.arrays_on_disk import ArraysOnDisk
from trainer.runtime.job import Job
from trainer.words.index import train_words

# Beside the words' inputs, comparing whole texts helped only where labels were a word or two. Where
# they were products' titles, it took a quarter of a search.
_MOST_BYTES_TO_COMPARE = 40
_FIRST, _FINAL = "trial-embeddings", "embeddings"


def wanted_sources(examples: Examples, settings: Settings) -> list[Source]:
    """Those to try beside the trees."""
    asked = settings.sources
    others = [name for name in SOURCES[1:] if asked is None or name in asked]
    return others if isinstance(examples.rows, Strings) else []


def train_source(
    name: Source, examples: Examples, orders: Indices, job: Job, run: ArraysOnDisk
) -> Words | Embeddings | None:
    """None if there is nothing to make it of. `run` is the disk of the run, not of its trial.

    The final embeddings go on from where the trial's ended, which saves most of their time.
    """
    if name == "words":
        return examples.texts and train_words(examples.texts, job)
    if job.disk != run:
        return train_embeddings(examples, orders, job._replace(disk=run.inside(_FIRST)))
    final = job._replace(disk=run.inside(_FINAL))
    return train_embeddings(examples, orders, final, run.inside(_FIRST))


def with_source(model: Contents, part: Words | Embeddings) -> Contents:
    return (
        model._replace(words=part) if isinstance(part, Words) else model._replace(embeddings=part)
    )


def choose_inputs(model: Contents) -> list[Input]:
    names = [name for source in model.sources for name in SOURCE_INPUTS[source]]
    lengths = np.diff(model.labels.arrays.texts.offsets)
    if model.words and lengths.sum() > _MOST_BYTES_TO_COMPARE * np.count_nonzero(lengths):
        return [name for name in names if name not in TEXT_INPUTS]
    return names


def describe_gains(used: Sequence[Source], figures: Reals) -> list[str]:
    """A line for each source that was judged. `figures` has P@1 and R@10 for every source."""
    lines, before = [], np.zeros(2)
    for name, both in zip(SOURCES, 100 * figures.reshape(-1, 2), strict=True):
        if not math.isnan(both[0]):
            gains = [f" ({gain:+.1f})" * (name != "trees") for gain in both - before]
            line = f"{name + ':':12}P@1 {both[0]:.1f}{gains[0]}, R@10 {both[1]:.1f}{gains[1]}"
            lines.append(line + ", so it is left out" * (name not in used))
            before = both if name in used else before
    return lines
