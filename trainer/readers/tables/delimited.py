"""CSV and TSV files.

DuckDB reads a plain copy: UTF-8 with one kind of line end, in which titles, the header and empty
rows are blank lines. Its lenient mode is never used, since that drops cells and parts of cells.
"""

import contextlib
import csv
import functools
import itertools
import secrets
from collections import Counter
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from model_store.errors import DataError
from model_store.wording import counted
from trainer.readers.columns import describe_missing
from trainer.readers.header import MOST_COLUMNS, Header
from trainer.readers.lines import MAX_LINE, Batch, line_error
from trainer.readers.reading import Report
from trainer.readers.tables.database import Database
from trainer.readers.tables.quoting import find_cut
from trainer.readers.tables.table import Table, sql_string

_LEAST_BUFFER = 2**21
# The copy's last row. After a quote that is never closed, DuckDB drops the rest with no error.
_END = secrets.token_hex(16)
# It stands for a line that is the header again. That may be a row to skip, or part of a cell.
_AGAIN = secrets.token_hex(16)
_IS_ROW = f"(c0 IS NULL OR c0 NOT IN ('{_END}', '{_AGAIN}'))"
_LAST_LINES = 50


class _Quoting(NamedTuple):
    quote: str
    escape: str


_DOUBLED, _BACKSLASH, _BARE = _Quoting('"', '"'), _Quoting('"', "\\"), _Quoting("", "")
# Where quotes mean nothing, a cell that is wholly and properly quoted still loses them.
_UNQUOTED = r"""CASE WHEN NOT starts_with({0}, '"') THEN {0}
    WHEN regexp_full_match({0}, '"([^"]|"")*"') THEN replace({0}[2:-2], '""', '"')
    WHEN regexp_full_match({0}, '"([^"\\]|\\.)*"')
    THEN regexp_replace({0}[2:-2], '\\(.)', '\1', 'g')
    ELSE {0} END"""
_NO_VALUE = "--"  # as in an ad platform's reports, and across their rows of totals


def open_delimited(
    database: Database,
    path: Path,
    header: Header,
    batches: Iterable[Batch],
    copy: Path,
    report: Report,
) -> Table:
    """It takes the first way of quoting under which the whole file can be read.

    In the bare way a quote is an ordinary character, and every line must have all its cells. TSV
    files try that first: many are written so, and there a quote that opens a cell would swallow the
    lines up to the next inch sign.
    """
    _check_header(path, header, report)
    n_lines, last_lines, has_repeats = _write_copy(header, batches, copy)
    parameters = {"file": str(copy)}
    scan = functools.partial(_scan, header, size=copy.stat().st_size)

    @functools.cache
    def count_rows(quoting: _Quoting) -> int | None:
        count = f"SELECT count_if({_IS_ROW}), count_if(c0 = '{_END}') FROM {scan(quoting)}"
        try:
            n_rows, n_ends = database.run(count, parameters)
        except duckdb.InvalidInputException:
            return None
        return n_rows if n_ends else None

    is_tabbed = header.separator == "\t"
    ways = (_BARE, _DOUBLED, _BACKSLASH) if is_tabbed else (_DOUBLED, _BACKSLASH, _BARE)
    quoting = next((way for way in ways if count_rows(way) is not None), None)
    if quoting is None:
        raise _find_fault(path, copy, header)
    if quoting is _BARE and (
        number := find_cut([*header.lines[:1], *last_lines], header.separator)
    ):
        problem = "the file ends inside a quoted cell; if it was not cut short, close the quote"
        raise line_error(path, number, problem)
    if len(header.names) > 1 and (count_rows(_DOUBLED) or n_lines) < n_lines and count_rows(_BARE):
        taken = "each line is taken for a row" if is_tabbed else "they are taken for one cell"
        report.note(path, f"quotes span lines that each look like a row; {taken}")
    source = f"(FROM {scan(quoting)} WHERE {_IS_ROW})"
    cell = _UNQUOTED if quoting is _BARE else "{0}"
    if has_repeats:
        cell = f"replace({cell}, '{_stand_in(header)}', {sql_string(header.lines[0][1])})"
    cell = f"nullif(tidy({cell}), '{_NO_VALUE}')"
    cells = [cell.format(f"c{i}") for i in range(len(header.names))]
    place, n_rows = functools.partial(_place, copy, header.separator, quoting), count_rows(quoting)
    return Table(
        path, copy, source, header.names, cells, header.columns, False, n_rows or 0,
        header.separator, place,
    )  # fmt: skip


def _check_header(path: Path, header: Header, report: Report) -> None:
    number = header.lines[0][0]
    if len(header.names) > MOST_COLUMNS:
        problem = f"the limit is {MOST_COLUMNS:,} columns; leave out those that are not needed"
        raise line_error(path, number, problem)
    if header.columns.missing:
        missing = describe_missing(header.columns.missing, header.names)
        raise line_error(path, number, f"no column is named {missing}, or add a header")
    if header.is_lone and header.has_title:
        note = "this is taken for the header, and the lines above it for a title"
        report.note(f"{path}, line {number}", note)


def _write_copy(header: Header, batches: Iterable[Batch], copy: Path) -> tuple[int, Batch, bool]:
    """Lines keep their numbers. Gives how many are not blank, the last of those, and whether any is
    the header again, as in files that were joined.
    """
    last, filler, n_lines = header.lines[-1][0], f" \t\xa0{header.separator}", 0
    repeated = header.lines[0][1] if len(header.lines) == 1 < len(header.names) else None
    stand_in, n_repeats, last_lines = _stand_in(header), 0, Batch()
    with copy.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.write("\n" * last)
        for batch in batches:
            lines = [
                stand_in if line == repeated else line.rstrip(" ") if line.strip(filler) else ""
                for n, line in batch
                if n > last
            ]
            file.write("\n".join([*lines, ""]))
            n_lines += len(lines) - lines.count("")
            n_repeats += lines.count(stand_in)
            filled = (one for one in reversed(batch) if one[0] > last and one[1].strip(filler))
            last_lines = last_lines + [*itertools.islice(filled, _LAST_LINES)][::-1]
            last_lines = last_lines[-_LAST_LINES:]
        file.write(_END + header.separator * (len(header.names) - 1) + "\n")
    return n_lines - n_repeats, last_lines, n_repeats > 0


def _stand_in(header: Header) -> str:
    return _AGAIN + header.separator * (len(header.names) - 1)


def _scan(header: Header, quoting: _Quoting, size: int) -> str:
    """A lone column gets a second, or DuckDB would take each blank line for a row."""
    width = len(header.names)
    columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(max(width, 2)))
    longest = min(max(size + 16, _LEAST_BUFFER), MAX_LINE)
    return f"""read_csv(
        $file, columns = {{{columns}}}, auto_detect = false, header = false, parallel = false,
        delim = '{header.separator}', quote = '{quoting.quote}', escape = '{quoting.escape}',
        new_line = '\\n', strict_mode = true, null_padding = {quoting is not _BARE or width == 1},
        max_line_size = {longest}, buffer_size = {longest}, hive_partitioning = false)"""


def _records(copy: Path, **dialect: Any) -> Generator[tuple[int, list[str] | None], None, None]:
    """Each row's first line and its cells, to place an error by. None ends them at a bad quote."""
    limit, number = csv.field_size_limit(MAX_LINE), 1
    try:
        with copy.open(encoding="utf-8", newline="") as file:
            reader = csv.reader(file, **dialect)
            for cells in reader:
                if cells and cells[0] != _AGAIN:
                    yield number, cells
                number = reader.line_num + 1
    except csv.Error:
        yield number, None
    finally:
        csv.field_size_limit(limit)


def _place(copy: Path, separator: str, quoting: _Quoting, row: int) -> str:
    records = _records(
        copy,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if quoting is _BARE else csv.QUOTE_MINIMAL,
        escapechar="\\" if quoting is _BACKSLASH else None,
        skipinitialspace=True,
    )
    with contextlib.closing(records):
        found = next(itertools.islice(records, row, None), None)
    return f"line {found[0]}" if found else f"row {row + 1}"


def check_row_widths(table: Table, report: Report) -> None:
    """For a table in which an empty cell has a meaning, so that a missing one must not pass for it.

    A last row with fewer cells than any other is how a file ends that was cut short.
    """
    width = max(i + 1 for i, name in enumerate(table.names) if name)
    counts, firsts, last = Counter[int](), dict[int, int](), (0, width)
    with contextlib.closing(_records(table.file, delimiter=table.separator)) as records:
        for number, cells in records:
            if cells and cells[0] != _END:
                last, counts[len(cells)] = (number, len(cells)), counts[len(cells)] + 1
                firsts.setdefault(len(cells), number)

    def describe(size: int) -> str:
        return f"it has {counted(size, 'cell')}, but the header has {width}"

    if last[1] < width and last[1] == min(counts) and counts[last[1]] == 1:
        cure = "if the file was not cut short, fill the line with separators"
        raise line_error(table.path, last[0], f"{describe(last[1])}; {cure}")
    for size, number in firsts.items():
        if size > len(table.names) and 2 * counts[size] <= counts.total():
            cure = f"quote a cell that holds {table.separator!r}"
            raise line_error(table.path, number, f"{describe(size)}; {cure}")
        if size < width:
            report.note(
                f"{table.path}, line {number}", f"{describe(size)}; the rest count as empty"
            )


def _find_fault(path: Path, copy: Path, header: Header) -> DataError:
    """DuckDB's own message counts rows, not lines, and names its own options as the cure."""
    width, separator = len(header.names), header.separator
    for skips_spaces in (True, False):  # DuckDB skips one space before a quote, and no more
        records = _records(copy, delimiter=separator, strict=True, skipinitialspace=skips_spaces)
        for number, cells in records:
            if cells is None:
                problem = 'a quoted cell does not end at a separator; close it, and write " as ""'
            elif any(cells[width:]):
                problem = (
                    f"it has {len(cells)} cells, but the header has {width}; quote a cell that "
                    f"holds {separator!r}, with no space before the quote"
                )
            elif sum(len(cell.encode()) + 1 for cell in cells) > MAX_LINE:
                break
            else:
                continue
            return line_error(path, number, problem)
    return DataError(f"{path}: not a table with rows of up to {MAX_LINE:,} bytes (see --format)")
