"""Label files of JSON or of names alone. Each is rewritten as lines of `label<TAB>name`."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from model_store.errors import DataError
from model_store.model.labels import Labels
from model_store.wording import counted
from trainer.readers.columns import fold_name
from trainer.readers.jsonl import array_as_lines, read_object
from trainer.readers.lines import Batch, line_error
from trainer.readers.reading import Report
from trainer.readers.row_labels import spell_label

LABEL_HEADING = re.compile(r"(?i)#?\s*(label|code|key|tag|class|category|(\w+[ _-])?(id|uri))s?")
NAME_HEADING = re.compile(
    r"(?i)(\w+[ _-]|pref)?(name|title|headline|text|description|label)s?(_[a-z]{2,3})?"
)
_NAME_FIELDS = "name", "title", "text", "label", "description"
_SHAPE = 'each line must be one object, such as {"label": "p1", "name": "Red shoes"}'
_NUMBER_THEM = "give each line its label's number and a tab, as `nl -ba -v0` does"


def as_line(label: object, name: str) -> str:
    cells = (" ".join(str(cell).split("\n")).replace('"', '""') for cell in (label, name))
    return "\t".join(f'"{cell}"' for cell in cells)


def count_numbered(known: Labels) -> int | None:
    """One more than the highest of the data's labels, if they are all numbers."""
    if known.strings is None:
        return len(known)
    is_plain = all(re.fullmatch(r"0|[1-9][0-9]{0,9}", label) for label in known)
    return max(map(int, known), default=-1) + 1 if is_plain else None


def number_names(
    path: Path, names: Iterable[tuple[int, str]], known: Labels, report: Report
) -> Iterator[Batch]:
    """Names in order, from label 0. A line too many or too few could shift every one of them."""
    rows, n_labels = list(names), count_numbered(known) or 0
    while len(rows) > n_labels and not rows[-1][1]:
        rows.pop()
    if len(rows) > n_labels and NAME_HEADING.fullmatch(rows[0][1]):
        rows = rows[1:]
    if len(rows) < n_labels:
        raise DataError(
            f"{path}: it has {counted(len(rows), 'name')}, but the data's labels are numbers up to "
            f"{n_labels - 1:,}, so it is not a list from label 0; {_NUMBER_THEM}"
        )
    if len(rows) > n_labels or known.look_up(["0"])[0] < 0:
        note = f"its lines are taken for labels 0 to {len(rows) - 1:,} in order"
        report.note(path, f"{note}, and {rows[0][1][:40]!r} for 0; if not, {_NUMBER_THEM}")
    yield [(number, as_line(i, name)) for i, (number, name) in enumerate(rows)]


def from_objects(
    path: Path, batches: Iterable[Batch], known: Labels, report: Report, named: str | None
) -> Iterator[Batch]:
    """The label is the field that has the data's labels. With none, the names are in order."""
    objects = _objects(path, batches)
    sample = list(itertools.islice(objects, 1000))

    def n_known(field: str) -> int:
        cells = (one.get(field) for _, one in sample)
        return int((known.look_up([str(c) for c in cells if isinstance(c, str | int)]) >= 0).sum())

    fields = list(dict.fromkeys(field for _, one in sample for field in one))
    keys = [
        field
        for field in fields
        if re.fullmatch(r"(?i)\w*(label|id|uri|key|code|idx|index)", field)
    ]
    label = max(keys, key=n_known, default=None)
    label = None if label is None or (n_known(label) == 0 and count_numbered(known)) else label
    folded = {fold_name(field): field for field in fields if field != label}
    wanted = [fold_name(named)] if named else _NAME_FIELDS
    name = next((folded[one] for one in wanted if one in folded), None)
    if name is None or not (label or count_numbered(known)):
        raise DataError(f"{path}: its objects have {', '.join(map(repr, fields[:12]))}; {_SHAPE}")

    def cell(number: int, one: dict[str, Any], field: str) -> str:
        try:
            value = one.get(field)
            return value.encode().decode().strip() if isinstance(value, str) else spell_label(value)
        except (DataError, UnicodeError):
            raise line_error(path, number, f"its {field!r} is not text; {_SHAPE}") from None

    every = itertools.chain(sample, objects)
    if label is None:
        yield from number_names(path, ((n, cell(n, one, name)) for n, one in every), known, report)
        return
    while some := list(itertools.islice(every, 2**16)):
        yield [(n, as_line(cell(n, one, label), cell(n, one, name))) for n, one in some]


def _objects(path: Path, batches: Iterable[Batch]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in itertools.chain.from_iterable(array_as_lines(batches)):
        try:
            yield from [(number, read_object(line, _SHAPE))] if line.strip() else []
        except DataError as error:
            raise line_error(path, number, str(error)) from None
