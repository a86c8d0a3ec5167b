"""Opening and saving a model."""

import io
from pathlib import Path
from typing import Any, BinaryIO, Literal

import msgspec

from model_store.disk.atomic import atomic_write, check_writable
from model_store.disk.files import nameless_copy, naming_model, open_file
from model_store.errors import ModelError
from model_store.inputs.features import Vocabulary
from model_store.model.checks.whole import check_contents
from model_store.model.click_settings import spell_duration, spell_time
from model_store.model.clicks import Clicks, Knob, Score, score_of
from model_store.model.container import in_slices, map_container
from model_store.model.contents import read_contents
from model_store.model.facts import recorded_settings
from model_store.model.settings import Finder


class ClickInfo(msgspec.Struct):
    n_texts: int
    n_pairs: int
    n_added_labels: int  # that only the clicks know
    latest: str | None  # the time of the newest line
    half_life: str
    prior_count: float
    max_pairs: int


class ModelInfo(msgspec.Struct):
    """What `parabel inspect` prints."""

    model_id: str
    format_version: int
    input: Literal["text", "vector"]
    dense: bool
    n_labels: int
    n_features: int
    n_rows: int
    n_bytes: int
    calibrated: bool
    score: Score
    sources: list[Finder]
    settings: dict[str, Any]
    clicks: ClickInfo | None


class ModelFile:
    """A mapped model that has passed every check. It stays mapped while its arrays are in use."""

    def __init__(self, file: BinaryIO, checked_id: str | None = None) -> None:
        """If its id is `checked_id`, it has passed before, and only its checksum is checked."""
        self._container = map_container(file)
        self.contents = contents = read_contents(self._container)
        if self._container.checksum != checked_id:
            check_contents(contents)
        self.labels = contents.labels  # those that it serves, which a catalogue replaces
        clicks = contents.clicks
        self.info = ModelInfo(
            model_id=self._container.checksum,
            format_version=self._container.version,
            input="text" if isinstance(contents.space, Vocabulary) else "vector",
            dense=contents.is_dense,
            n_labels=len(contents.labels),
            n_features=contents.n_features,
            n_rows=contents.n_rows,
            n_bytes=len(self._container.buffer),
            calibrated=clicks.facts.is_fitted if clicks else contents.reranker is not None,
            score=score_of(clicks),
            sources=[*contents.sources, "clicks"] if clicks else [*contents.sources],
            settings=recorded_settings(self._container),
            clicks=_describe_clicks(clicks, contents.labels.n_added) if clicks else None,
        )

    def to_bytes(self) -> bytes:
        return self._container.buffer[:]

    def save(self, path: Path) -> None:
        check_destination(path)
        try:
            with atomic_write(path) as file:
                file.writelines(in_slices(memoryview(self._container.buffer)))
        except OSError as error:
            raise _unwritable(path, error.strerror) from None


def _describe_clicks(clicks: Clicks, n_added: int) -> ClickInfo:
    counts, _, facts = clicks
    return ClickInfo(
        len(counts.keys), len(counts.labels), n_added,
        None if facts.latest is None else spell_time(facts.latest, facts.has_zones),
        spell_duration(facts.half_life), float(counts.knobs[Knob.PRIOR_COUNT]), facts.max_pairs,
    )  # fmt: skip


def open_model(path: Path, *, copy: bool = False) -> ModelFile:
    """With `copy`, map a nameless copy, so that writing over the file later does no harm."""
    with naming_model(path), open_file(path) as file:
        return _map_copy(file) if copy else ModelFile(file)


def model_from_bytes(data: bytes) -> ModelFile:
    return _map_copy(io.BytesIO(data))


def _map_copy(file: BinaryIO) -> ModelFile:
    with nameless_copy(file) as private:
        return ModelFile(private)


def check_destination(path: Path) -> None:
    """Raise now if a model could not be saved to `path` later."""
    try:
        check_writable(path)
    except OSError as error:
        raise _unwritable(path, error.strerror) from None


def _unwritable(path: Path, reason: str | None) -> ModelError:
    return ModelError(f"{path}: cannot write the model: {reason}")
