"""Texts to embeddings, in an environment of its own: embedder TEXTS.json VECTORS.npy"""

import json
import sys
from pathlib import Path

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def main(texts: str, vectors: str) -> None:
    import numpy as np
    from sentence_transformers import SentenceTransformer

    np.save(vectors, SentenceTransformer(MODEL).encode(json.loads(Path(texts).read_text())))


if __name__ == "__main__":
    main(*sys.argv[1:])
