"""One row's labels, from JSON or from Python, as the strings that the model will hold."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real

from model_store.errors import DataError


def label_names(labels: object) -> list[bytes]:
    """A list of labels, or one label, or None. Blank labels are dropped."""
    if not isinstance(labels, list):
        if getattr(labels, "shape", None) == ():
            labels = labels.item()  # type: ignore[attr-defined]
        is_several = isinstance(labels, Iterable) and not isinstance(labels, str | bytes | Mapping)
        labels = list(labels) if is_several else [labels]  # type: ignore[call-overload]
    try:
        names = [(label.strip() if isinstance(label, str) else _spell(label)) for label in labels]
        return [name.encode() for name in names if name]
    except UnicodeError:
        raise DataError("a label is not valid Unicode") from None


def _spell(label: object) -> str:
    if label is None:
        return ""
    if isinstance(label, Real) and not isinstance(label, bool):
        # 14.0 is how a data frame writes 14. Past 2^53 a float no longer says which number it was.
        if isinstance(label, Integral) or (abs(float(label)) < 2**53 and label % 1 == 0):
            return str(int(label))  # type: ignore[call-overload]
        raise DataError(f"the label {label} is not a whole number; write it as a string")
    raise DataError(f"a label must be a string or a whole number, not {type(label).__name__}")
