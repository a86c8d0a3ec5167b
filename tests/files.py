"""Writing small data files, and reading them back as plain lists."""

import io
import zipfile
from xml.sax.saxutils import escape

import numpy as np

from tests.samples import dense
from trainer.readers.data import GivenData, read_data

HOW_FILES_ARE_SAVED = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 1),
    "bom": lambda text: "\ufeff" + text,
    "no last line end": lambda text: text.rstrip("\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n") + " \n",
    "spaces around lines": lambda text: " " + text.replace("\n", " \t\n "),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(**sheets):
    """The bytes of an `.xlsx` file, from each sheet's rows."""

    def cell(value, place):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return "" if value is None else f'<c r="{place}"><v>{value!r}</v></c>'

    def sheet(rows):
        cells = (
            "".join(cell(v, f"{chr(65 + i)}{n}") for i, v in enumerate(row))
            for n, row in enumerate(rows, 1)
        )
        return "".join(f'<row r="{n}">{row}</row>' for n, row in enumerate(cells, 1))

    kind, file = "http://schemas.openxmlformats.org/officeDocument/2006/relationships", io.BytesIO()
    listed = "".join(f'<sheet name="{name}" sheetId="1" r:id="{name}"/>' for name in sheets)
    links = "".join(
        f'<Relationship Id="{name}" Type="{kind}/worksheet" Target="worksheets/{name}.xml"/>'
        for name in sheets
    )
    main = f'<Relationship Id="1" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
    parts = {
        "_rels/.rels": f"<Relationships>{main}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
    }
    for name, rows in sheets.items():
        parts[f"xl/worksheets/{name}.xml"] = (
            f"<worksheet><sheetData>{sheet(rows)}</sheetData></worksheet>"
        )
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def read(data, **options):
    return read_data(GivenData(data, None, None, options), threads=2)


def read_data_in_memory(rows, labels):
    return read_data(GivenData(rows, labels, None, {}), threads=2)


def read_rows(data, **options):
    return as_lists(read(data, **options).dataset)


def as_lists(dataset):
    """The rows, and each one's labels: a list, or a dict if there are weights."""
    rows, (offsets, numbers, labels, weights) = dataset
    lists = [labels.spell(part.tolist()) for part in np.split(numbers, offsets[1:-1])]
    if weights is not None:
        parts = zip(lists, np.split(weights, offsets[1:-1]), strict=True)
        lists = [dict(zip(names, part.tolist(), strict=True)) for names, part in parts]
    if hasattr(rows, "width"):
        return dense(rows.rows, rows.width).tolist(), lists
    return [part.tobytes().decode() for part in np.split(rows.data, rows.offsets[1:-1])], lists
