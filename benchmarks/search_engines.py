"""The search engines that an ad team would otherwise run on its ads' names."""

import re
from collections.abc import Callable, Sequence

import bm25s
import tantivy

Search = Callable[[str], Sequence[int]]  # from a query to the numbers of its best labels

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
    index = tantivy.Index(schema.build())
    writer = index.writer(heap_size=10**9, num_threads=1)
    for name in names:
        writer.add_document(tantivy.Document(name=name))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()
    if searcher.num_segments != 1:  # with one, a document's number is its label's
        raise SystemExit("there are too many labels for one segment of tantivy's")

    def best(query: tantivy.Query) -> list[int]:
        return [address.doc for _, address in searcher.search(query, k, count=False).hits]

    def parse(text: str, **fuzziness: dict[str, tuple[bool, int, bool]]) -> tantivy.Query:
        return index.parse_query(" ".join(_WORD.findall(text.lower())), ["name"], **fuzziness)

    def fuzzy(text: str) -> list[int]:
        either = parse(text), parse(text, fuzzy_fields={"name": (False, 1, True)})
        return best(tantivy.Query.boolean_query([(tantivy.Occur.Should, one) for one in either]))

    return lambda text: best(parse(text)), fuzzy
