"""Reading a table of ads, from a file of any table format or from a data frame."""

import contextlib
import itertools
import os
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from model_store.catalogue.values import fold_column
from model_store.errors import DataError
from model_store.inputs.strings import Strings, pack_stream
from trainer.catalogue.options import CatalogueOptions
from trainer.catalogue.sheet import ABSENT, Sheet
from trainer.readers.formats import JSON_OBJECT, extension_of, format_by_name, open_lines
from trainer.readers.header import Header, find_header
from trainer.readers.jsonl import array_as_lines, read_object
from trainer.readers.lines import Batch, line_error
from trainer.readers.options import ReadOptions
from trainer.readers.reading import Reading, Report
from trainer.readers.tables.database import open_database
from trainer.readers.tables.delimited import check_row_widths, open_delimited
from trainer.readers.tables.parquet import open_parquet
from trainer.runtime.progress import silent

_SHAPE = 'each line must be one object, such as {"label": "p1", "name": "Red shoes", "bid": 0.3}'
_EXTENSIONS = ".csv", ".tsv", ".txt", ".parquet", ".jsonl", ".ndjson", ".json", ".xlsx"
_FORMATS = "a catalogue is a .csv, .tsv, .xlsx, .parquet or .jsonl; for another name, give --format"


@contextlib.contextmanager
def open_sheet(
    given: Any, options: CatalogueOptions, report: Report, may_be_list: bool = False
) -> Iterator[Sheet]:
    """While it is open, an error can name its line.

    If it `may_be_list`, the file may also have just one label on each line, and no header.
    """
    with contextlib.ExitStack() as stack:
        if isinstance(given, str | os.PathLike):
            sheet = _read_file(Path(given), options, report, may_be_list, stack)
        else:
            sheet = _read_memory(given, options, report)
        sheet.check_columns()
        yield sheet


def read_labels(path: Path, options: CatalogueOptions, report: Report) -> Strings:
    """From a table that has a column of labels, or a list of them."""
    with open_sheet(path, options, report, may_be_list=True) as sheet:
        offsets, data = sheet.labels
        spans = itertools.pairwise(offsets.tolist())
        return pack_stream(data[start:stop].tobytes() for start, stop in spans if start < stop)


def _read_file(
    path: Path,
    options: CatalogueOptions,
    report: Report,
    may_be_list: bool,
    stack: contextlib.ExitStack,
) -> Sheet:
    label = options.label_column or "label"
    # The label stands for the text too, so that it alone makes a line the header.
    wanted = ReadOptions(
        format=options.format, text_column=(label,), label_column=label, weight_column="",
        id_column="", vector_column="", encoding=options.encoding, sheet=options.sheet,
    )  # fmt: skip
    reading = Reading(wanted, Report())
    is_known = options.format or extension_of(path) in _EXTENSIONS
    if path.is_dir() or not (is_known or may_be_list or not path.exists()):
        raise DataError(f"{path}: {_FORMATS}")
    format = format_by_name(path, reading) if is_known else None
    if format == "parquet":
        return _read_parquet(path, options, reading, report, stack)
    first, batches = open_lines(path, format, reading, silent)
    filled = (line for _, line in first if line.strip())
    if format == "jsonl" or (format is None and JSON_OBJECT.match(next(filled, ""))):
        return _read_jsonl(path, array_as_lines(batches), options, report)
    header = find_header(path, first, "csv" if format == "xlsx" else format or "tsv", reading)
    if may_be_list and not options.label_column and _is_list(path, header):
        return _read_list(path, batches, options, report)
    if header is None:
        raise DataError(f"{path}: it is empty; a catalogue has a header, with `{label}` in it")
    return _read_delimited(path, header, batches, options, report, stack)


def _is_list(path: Path, header: Header | None) -> bool:
    """In a list, `label` may be a label, and the lines above it are then no title."""
    if header is None:
        return True
    is_wide = sum(map(bool, header.names)) > 1
    if header.columns.missing:
        return not is_wide or extension_of(path) not in (".csv", ".tsv", ".xlsx")
    return not is_wide and header.has_title


def _read_delimited(
    path: Path,
    header: Header,
    batches: Iterable[Batch],
    options: CatalogueOptions,
    report: Report,
    stack: contextlib.ExitStack,
) -> Sheet:
    missing = frozenset(item for item in header.columns.missing if item[1] == "--label-column")
    # One known name is the rule here, so a title above it is no cause for a warning.
    header = header._replace(columns=header.columns._replace(missing=missing), has_title=False)
    database = stack.enter_context(open_database(threads=1))
    table = open_delimited(database, path, header, batches, database.folder / "table", report)
    check_row_widths(table, report)
    sheet = Sheet(str(path), table.place, options, report, table.separator)
    with table.scanning():
        sheet.add_rows(table.names, database.stream(table.select(*table.cells), table.parameters))
    return sheet


def _read_parquet(
    path: Path,
    options: CatalogueOptions,
    reading: Reading,
    report: Report,
    stack: contextlib.ExitStack,
) -> Sheet:
    database = stack.enter_context(open_database(threads=1))
    table = open_parquet(database, path, database.folder / "table", reading._replace(labelled=True))
    described = list(database.stream(f"DESCRIBE FROM {table.source}", table.parameters))
    # Numbers keep their types, and a float32 the digits that it was written with.
    typed = [
        f"{name}::VARCHAR::DOUBLE" if kind == "FLOAT" else name if _is_typed(kind) else cell
        for (name, kind, *_), cell in zip(described, table.cells, strict=False)
    ]
    sheet = Sheet(str(path), table.place, options, report)
    with table.scanning():
        query = table.select(*typed, *table.cells[len(typed) :])
        sheet.add_rows(table.names, database.stream(query, table.parameters))
    return sheet


def _is_typed(kind: str) -> bool:
    if kind.startswith(("BLOB", "UUID")):
        return False
    return kind.endswith(("INT", "INTEGER", "]", ")")) or kind in ("BOOLEAN", "DOUBLE")


def _read_jsonl(
    path: Path, batches: Iterable[Batch], options: CatalogueOptions, report: Report
) -> Sheet:
    lines = array("q")
    sheet = Sheet(str(path), lambda row: f"line {lines[row]}", options, report)
    for batch in batches:
        objects = []
        for number, line in batch:
            if line.strip():
                try:
                    objects.append(read_object(line, _SHAPE))
                except DataError as error:
                    raise line_error(path, number, str(error)) from None
                lines.append(number)
        _add_objects(sheet, objects)
    if not lines:
        sheet.add_rows([sheet.label_column], [])
    return sheet


def _add_objects(sheet: Sheet, objects: Sequence[Mapping[str, Any]]) -> None:
    """Lines may have different fields, which may differ in case."""
    spellings = dict.fromkeys(name for one in objects for name in one)
    if len({fold_column(str(name)) for name in spellings}) == len(spellings):
        rows = ([one.get(name, ABSENT) for name in spellings] for one in objects)
        sheet.add_rows(
            [*map(str, spellings)] or [""], rows if spellings else ([None] for _ in objects)
        )
        return
    for names, same in itertools.groupby(objects, tuple):
        sheet.add_rows([*map(str, names), ""], ([*one.values(), None] for one in same))


def _read_list(
    path: Path, batches: Iterable[Batch], options: CatalogueOptions, report: Report
) -> Sheet:
    def unquoted(line: str) -> str:
        is_quoted = len(line) > 1 and line[0] == line[-1] == '"'
        return line[1:-1].replace('""', '"') if is_quoted else line

    sheet = Sheet(str(path), lambda row: f"line {row + 1}", options, report)
    rows = ([unquoted(line.strip())] for batch in batches for _, line in batch)
    sheet.add_rows([sheet.label_column], rows)
    return sheet


def _read_memory(given: Any, options: CatalogueOptions, report: Report) -> Sheet:
    sheet = Sheet("the catalogue", lambda row: f"row {row + 1}", options, report)
    if hasattr(given, "columns"):
        names = list(given.columns)
        if len(set(names)) < len(names):  # the sheet refuses them before a column is looked up
            sheet.add_rows(list(map(str, names)), [])
        cells = (_as_list(given[name]) for name in names)
        sheet.add_rows(list(map(str, names)), zip(*cells, strict=True))
    elif isinstance(given, list | tuple) and all(isinstance(one, Mapping) for one in given):
        _add_objects(sheet, list(given))
        sheet.add_rows([sheet.label_column] * (not given), [])
    else:
        kinds = "a file's path, a data frame or a list of dicts"
        raise DataError(f"a catalogue is {kinds}, not {type(given).__name__}")
    return sheet


def _as_list(series: Any) -> list[Any]:
    """A float32 keeps the digits that it was written with, so that 0.31 is found by 0.31."""
    if str(series.dtype).lower() == "float32":
        return [float(str(number)) for number in series.to_numpy().astype("f4")]
    cells: list[Any] = series.to_list()
    return cells
