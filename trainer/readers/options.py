"""The one definition of each reading option, the same for everything that takes DATA."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Format = Literal[
    "jsonl", "csv", "tsv", "parquet", "fasttext", "annif", "xc", "svmlight", "matrix", "lines",
    "xlsx", "text2text",
]  # fmt: skip


class ReadOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: Annotated[
        Format | None, Meta(description="The format of DATA, where its extension does not say.")
    ] = None
    encoding: Annotated[
        str, Meta(description="The text encoding of DATA, unless it has a byte order mark.")
    ] = "utf-8"
    label_file_encoding: Annotated[
        str | None,
        Meta(description="The text encoding of --label-file, if it differs from DATA's."),
    ] = None
    label_file_name_column: Annotated[
        Annotated[str, Meta(min_length=1)] | None,
        Meta(description="The column of --label-file that has the names, if not its second."),
    ] = None
    sheet: Annotated[
        str | None, Meta(description="The sheet of a workbook, by its name or its number from 1.")
    ] = None
    text_column: Annotated[
        tuple[str, ...] | None,
        Meta(description="The column or JSON field of the text, if not `text`."),
    ] = None
    vector_column: Annotated[
        str | None, Meta(description="The column of dense vectors, to be read in place of text.")
    ] = None
    label_column: Annotated[
        str | None, Meta(description="The column of the labels, if not `label` or `labels`.")
    ] = None
    weight_column: Annotated[
        str | None, Meta(description="The column of the weights, if not `weight`; '' for none.")
    ] = None
    time_column: Annotated[
        str | None,
        Meta(description="For clicks: the column of the times, if not `time`; '' for none."),
    ] = None
    time_format: Annotated[
        str | None,
        Meta(
            description="Where times are ambiguous: day-first, month-first, unix, excel, or a "
            "pattern such as '%d/%m/%Y %H:%M'."
        ),
    ] = None
    impressions_column: Annotated[
        str | None,
        Meta(
            description="For clicks: the column of impressions, if not `impressions`; '' for none."
        ),
    ] = None
    id_column: Annotated[
        str | None, Meta(description="The column of the rows' ids, if not `id`; '' for none.")
    ] = None
    label_separator: Annotated[
        str | None,
        Meta(description="The separator between the labels in a cell, if not |; '' for none."),
    ] = None
    strip_match_types: Annotated[
        bool, Meta(description='Read the labels [a b], "a b" and +a +b as the label a b.')
    ] = False
    grades: Annotated[
        str | None, Meta(description="The weight of each grade, as in Exact=3,Partial=1,Bad=0.")
    ] = None
    y: Annotated[
        str | None, Meta(description="The file of the label matrix, where DATA is a matrix.")
    ] = None
