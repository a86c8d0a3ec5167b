"""The file of predictions, in the format that its name asks for."""

import contextlib
import gzip
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, cast

from model_store.errors import OptionError
from parabel.bulk.encoders import Encoder, json_encoder, table_cell, table_columns, table_encoder
from parabel.destination import open_destination
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor
from trainer.readers.formats import extension_of
from trainer.readers.lines import MAX_LINE

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_JSON_LINES = (".jsonl", ".ndjson")

Output = tuple[Encoder, Callable[[bytes], object]]  # and what to write its lines with


@contextlib.contextmanager
def open_output(path: Path, predictor: Predictor, options: SearchOptions) -> Iterator[Output]:
    """The file appears whole or not at all."""
    extension, columns = extension_of(path), table_columns(predictor.model, options)
    n_fields = len(set(options.fields or ()))
    if extension not in (*_JSON_LINES, *_SEPARATORS) and path.suffix.lower() != ".parquet":
        raise OptionError(f"{path}: --out must end in .jsonl, .csv, .tsv or .parquet")
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(open_destination(path, "predictions"))
        if path.suffix.lower() == ".gz":
            file = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 1, file, 0)))
        if extension in _JSON_LINES:
            yield json_encoder(predictor.model.info.model_id, predictor.catalogue_id), file.write
        elif separator := _SEPARATORS.get(extension):
            names = map(table_cell(separator, for_spreadsheets=True), columns)
            file.write(f"{separator.join(names)}\n".encode())
            yield table_encoder(separator, n_fields, for_spreadsheets=True), file.write
        else:
            write = stack.enter_context(_as_parquet(file, columns))
            yield table_encoder(",", n_fields, for_spreadsheets=False), write


@contextlib.contextmanager
def _as_parquet(file: BinaryIO, columns: dict[str, str]) -> Iterator[Callable[[bytes], object]]:
    """Takes lines of CSV, which DuckDB converts once they are all there."""
    from trainer.readers.tables.database import open_database

    quoted = {name.replace("'", "''"): kind for name, kind in columns.items()}
    types = ", ".join(f"'{name}': '{kind}'" for name, kind in quoted.items())
    with contextlib.ExitStack() as stack:
        with open_database(threads=1) as database:
            lines, parquet = database.folder / "lines", database.folder / "parquet"
            with lines.open("wb") as scratch:
                yield scratch.write
            database.run(
                f"""COPY (FROM read_csv(
                    $lines, columns = {{{types}}}, auto_detect = false, header = false,
                    delim = ',', quote = '"', escape = '"', new_line = '\\n', parallel = false,
                    max_line_size = {MAX_LINE}, buffer_size = {MAX_LINE}, hive_partitioning = false
                )) TO $parquet (FORMAT parquet)""",
                {"lines": str(lines), "parquet": str(parquet)},
            )
            converted = stack.enter_context(parquet.open("rb"))
        shutil.copyfileobj(converted, file)  # a failure here is not the scratch folder's
