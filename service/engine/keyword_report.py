"""An ad platform's report of negative keywords, in which only one column holds keywords."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from model_store.errors import OptionError

_MOST_TITLE_LINES = 20
_SEPARATORS = ",;\t"

# Headings, as `_fold` leaves them.
_KEYWORD = re.compile(r"(negative |excluded )?keywords?( text)?")
_TYPE = re.compile(r"(negative )?(keyword )?((match|criterion|record) ?)?type|entity")
_STATUS = re.compile(r"(negative )?(keyword )?(status|state)")
_OTHER = re.compile(
    r"(campaign|ad ?group|account|(negative )?keyword list)( name| id)?|level|added to|clicks"
    r"|impr(essions)?|search terms?"
    # Enough of other languages to know that this is a report, and to refuse it.
    r"|kampagne|campagne|campaña|campagna|campanha|kampanj|kampania|кампания|キャンペーン|广告系列"
    r"|anzeigengruppe|groupe d annonces|grupo de an[uú]ncios|gruppo di annunci|advertentiegroep"
    r"|(\w+ ){0,2}(keyword|mots? clés?|palabras? clave|parol[ae] chiave|palavras? chave|zoekwoord"
    r"|(ключевое|минус) слово)( \w+){0,3}|\w*(キーワード|关键字)"
)
# Only a line with one of these can be the header, which spares a long list the closer look.
_CUE = re.compile(r"(?i)keyword|[ck]amp|кампания|キャンペーン|广告系列")
_MATCH_TYPE = re.compile(
    r'(?im)[,;\t] *+"?((exact|phrase|broad) match|negative ?(exact|phrase|broad))"? *+([,;\t]|\r?$)'
)
_INACTIVE = "removed", "deleted", "paused", "archived"


class _Columns(NamedTuple):
    keyword: int
    types: list[int]
    statuses: list[int]


def read_report(text: str) -> list[str] | None:
    """Its keywords, with the exact ones in brackets. None if the text is not such a report."""
    lines = text.splitlines(keepends=True)
    for at, line in enumerate(lines):
        if separator := _separator_of_header(line):
            if sum(bool(title.strip()) for title in lines[:at]) > _MOST_TITLE_LINES:
                raise OptionError(f"line {at + 1} is a report's header; give only the report")
            return _read_table(_rows(lines, at, separator))
    if found := _MATCH_TYPE.search(text):
        number = text.count("\n", 0, found.start()) + 1
        raise OptionError(
            f"line {number} has a match type, as in a report, but no header says which column has "
            'the keywords; head that one "Negative keyword"'
        )
    return None


def _separator_of_header(line: str) -> str | None:
    """A header has two known headings, or else names the column of negative keywords."""
    if not _CUE.search(line) or line.lstrip().startswith("#"):
        return None
    for separator in _SEPARATORS:
        headings = set(map(_fold, line.split(separator))) - {""}
        kinds = _KEYWORD, _TYPE, _STATUS, _OTHER
        # A list may have "keyword tool, keyword planner", but a report names more than that.
        known = [one for one in headings if any(kind.fullmatch(one) for kind in kinds)]
        is_varied = any("keyword" not in one or _TYPE.fullmatch(one) for one in known)
        has_subject = any(map(_CUE.search, known))
        if len(known) > 1 and is_varied and has_subject:
            return separator
        if len(headings) > 1 and "negative keyword" in headings:
            return separator
    return None


def _rows(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each with its line's number."""
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield start + reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise OptionError(f"line {start + reader.line_num} of the report: {error}") from None


def _read_table(rows: Iterator[tuple[int, list[str]]]) -> list[str]:
    number, header = next(rows)
    columns, found, has_negatives = _find_columns(number, header), [], False
    for number, given in rows:
        if any(given[len(header) :]):
            raise OptionError(f"line {number} of the report has more cells than its header")
        cells = given + [""] * (len(header) - len(given))
        keyword, kind = cells[columns.keyword], " ".join(cells[i] for i in columns.types).lower()
        if not any(cells) or given == header or _is_total(cells, kind):
            continue
        has_negatives |= "negative" in kind  # even in a row that is paused, or has no keyword
        is_inactive = any(cells[i].lower() in _INACTIVE for i in columns.statuses)
        if keyword.strip("- ") and not is_inactive:
            is_exact = "exact" in kind and "[" not in keyword
            found.append((f"[{keyword}]" if is_exact else keyword, "negative" in kind))
    # A bulk sheet also has the keywords that are bid on, and says which rows are negative.
    return [keyword for keyword, is_negative in found if is_negative or not has_negatives]


def _find_columns(number: int, header: list[str]) -> _Columns:
    headings = list(map(_fold, header))
    keywords, types, statuses = (
        list(itertools.compress(itertools.count(), map(kind.fullmatch, headings)))
        for kind in (_KEYWORD, _TYPE, _STATUS)
    )
    keywords = [i for i in keywords if not headings[i].startswith("keyword")] or keywords
    if len(keywords) != 1:
        raise OptionError(
            f"line {number} looks like a report's header, but it is not clear which column has the "
            'keywords; head only that one "Negative keyword". If the line is entries, put each on '
            "a line of its own"
        )
    return _Columns(keywords[0], types, statuses)


def _is_total(cells: list[str], kind: str) -> bool:
    """A keyword may be the word "total", but then it has a match type, or no numbers beside it."""
    first, *others = filter(None, cells)
    if re.match(r"(?i)(grand )?totals?\s*:", first):
        return True
    is_sum = bool(others) and not any(map(str.isalpha, "".join(others) + kind))
    return is_sum and bool(re.fullmatch(r"(?i)(grand )?totals?", first))


def _fold(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", heading.lower()))
