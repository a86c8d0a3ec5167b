"""Writing and opening one file of a catalogue."""

from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec
import numpy as np
from msgspec import Meta, Struct

from model_store.catalogue.checks import check_segment
from model_store.catalogue.segment import EMPTY, Segment
from model_store.catalogue.values import ColumnType
from model_store.disk.checksum import Id
from model_store.errors import CatalogueError, ModelError
from model_store.kernels.arrays import MAX_WIDTH
from model_store.model.container import (
    DamageError,
    LaterFormatError,
    in_slices,
    map_container,
    write_container,
)
from model_store.model.nested import flatten, unflatten

_VERSION = 2
_EXAMPLES = dict(flatten(EMPTY))


class Facts(Struct, frozen=True):
    catalogue_id: Id
    model_id: Id  # that it was compiled for
    base: Id | None  # a delta has the id of its base's file
    first_new: Annotated[int, Meta(ge=1, le=MAX_WIDTH)]  # the first number that it gave out
    n_numbers: Annotated[int, Meta(ge=1, le=MAX_WIDTH)]
    columns: dict[str, ColumnType]


def write_segment(path: Path, facts: Facts, segment: Segment) -> None:
    arrays = {
        name: np.asarray(array, _EXAMPLES[name].dtype)
        for name, array in flatten(segment)
        if isinstance(array, np.ndarray)
    }
    write_container(path, arrays, msgspec.to_builtins(facts), _VERSION)


class SegmentFile:
    """A mapped segment that has passed every check that needs no other file."""

    def __init__(self, file: BinaryIO) -> None:
        try:
            self._container = map_container(file)
            self.facts = msgspec.convert(self._container.facts, Facts)
            self.segment = unflatten(Segment, self._find)
            facts = self.facts
            check_segment(self.segment, facts.first_new, facts.n_numbers, facts.columns)
        except DamageError as error:
            raise damaged_catalogue(error.problem) from None
        except LaterFormatError:
            raise CatalogueError(
                "the catalogue has a later format than this Parabel reads; upgrade Parabel"
            ) from None
        except (ModelError, msgspec.ValidationError):
            raise damaged_catalogue("its header does not describe a catalogue") from None
        self.file_id = self._container.checksum

    def copy_to(self, file: BinaryIO) -> None:
        file.writelines(in_slices(memoryview(self._container.buffer)))

    def to_bytes(self) -> bytes:
        return self._container.buffer[:]

    def _find(self, name: str) -> Any:
        example = _EXAMPLES[name]
        if not isinstance(example, np.ndarray):  # a vocabulary's `ngrams`, which is not stored
            return example
        return self._container.array(name, example.dtype.str)


def damaged_catalogue(problem: str) -> CatalogueError:
    return CatalogueError(
        f"the catalogue is damaged ({problem}); `parabel catalogue STORE --set FILE` writes it "
        "again, and --undo goes back to the one before"
    )
