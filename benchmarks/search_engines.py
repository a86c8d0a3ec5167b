"""The search engines that an ad team would otherwise run on its ads' names."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import bm25s
import tantivy

Search = Callable[[str], Sequence[int]]  # from a query to the numbers of its best labels
FilteredSearch = Callable[[str, dict[str, Any]], Sequence[int]]

_WORD = re.compile(r"\w+")


def bm25(names: list[str], k: int) -> Search:
    """On words in lower case, with no stemming."""
    index = bm25s.BM25()
    index.index([_WORD.findall(name.lower()) for name in names], show_progress=False)

    def search(text: str) -> Sequence[int]:
        words = _WORD.findall(text.lower()) or [""]
        labels, scores = index.retrieve([words], k=min(k, len(names)), show_progress=False)
        found: list[int] = labels[scores > 0].tolist()
        return found

    return search


def tantivy_searches(names: list[str], k: int) -> tuple[Search, Search]:
    """With English stemming; and with that and a fuzzy term, one typo away, for each word."""
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("name", tokenizer_name="en_stem")
    engine = _Tantivy(schema.build(), (tantivy.Document(name=name) for name in names), k)
    return (
        lambda text: engine.best(engine.parse(text)),
        lambda text: engine.best(engine.parse_fuzzy(text)),
    )


def tantivy_filtered(
    names: list[str], ads: list[dict[str, Any]], k: int
) -> tuple[FilteredSearch, FilteredSearch]:
    """As `tantivy_searches`, among the ads that a `where` of the catalogue benchmark leaves."""
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("name", tokenizer_name="en_stem")
    schema.add_text_field("markets", tokenizer_name="raw", index_option="basic")
    schema.add_boolean_field("in_stock", indexed=True)
    schema.add_float_field("bid", indexed=True, fast=True)
    documents = (
        tantivy.Document(name=name, markets=ad["markets"], in_stock=ad["in_stock"], bid=ad["bid"])
        for name, ad in zip(names, ads, strict=True)
    )
    engine = _Tantivy(schema.build(), documents, k)

    def condition(column: str, wanted: Any) -> tantivy.Query:
        if not isinstance(wanted, dict):
            return tantivy.Query.term_query(engine.schema, column, wanted, "basic")
        kind = tantivy.FieldType.Float
        return tantivy.Query.range_query(engine.schema, column, kind, wanted["$gte"], 1e9)

    def search(
        parse: Callable[[str], tantivy.Query], text: str, where: dict[str, Any]
    ) -> list[int]:
        filters = (tantivy.Query.const_score_query(condition(*one), 0.0) for one in where.items())
        every = [(tantivy.Occur.Must, one) for one in (parse(text), *filters)]
        return engine.best(tantivy.Query.boolean_query(every))

    return partial(search, engine.parse), partial(search, engine.parse_fuzzy)


class _Tantivy:
    def __init__(self, schema: tantivy.Schema, documents: Iterable[tantivy.Document], k: int):
        self.schema, self._index, self._k = schema, tantivy.Index(schema), k
        writer = self._index.writer(heap_size=10**9, num_threads=1)
        for document in documents:
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
        self._searcher = self._index.searcher()
        if self._searcher.num_segments != 1:  # with one, a document's number is its label's
            raise SystemExit("there are too many labels for one segment of tantivy's")

    def best(self, query: tantivy.Query) -> list[int]:
        hits = self._searcher.search(query, self._k, count=False).hits
        return [address.doc for _, address in hits]

    def parse(self, text: str, **fuzziness: dict[str, tuple[bool, int, bool]]) -> tantivy.Query:
        return self._index.parse_query(" ".join(_WORD.findall(text.lower())), ["name"], **fuzziness)

    def parse_fuzzy(self, text: str) -> tantivy.Query:
        either = self.parse(text), self.parse(text, fuzzy_fields={"name": (False, 1, True)})
        return tantivy.Query.boolean_query([(tantivy.Occur.Should, one) for one in either])
