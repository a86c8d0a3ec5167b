"""A data set's texts as embeddings, which are kept under `.bench/` once made."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import xxhash

from benchmarks.data import texts_of
from benchmarks.embedder import MODEL
from benchmarks.environments import ROOT, python_for
from model_store.inputs.rows import as_rows
from model_store.inputs.strings import Strings
from trainer.readers.dataset import Dataset


def embedded(dataset: Dataset) -> Dataset:
    """The texts are case-folded, which this encoder would do anyway."""
    if not isinstance(dataset.rows, Strings):
        raise SystemExit("only a set of texts can be embedded")
    texts = json.dumps(texts_of(dataset.rows))
    kept = ROOT / ".bench" / f"embeddings-{xxhash.xxh3_64_hexdigest((MODEL + texts).encode())}.npy"
    if not kept.exists():
        python = python_for("embedder")
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            given, made = Path(folder, "texts.json"), Path(folder, "vectors.npy")
            given.write_text(texts)
            subprocess.run([python, "-m", "benchmarks.embedder", given, made], cwd=ROOT, check=True)
            made.rename(kept)
    return dataset._replace(rows=as_rows(np.load(kept)))
