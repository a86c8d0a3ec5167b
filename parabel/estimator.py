"""`parabel.ParabelClassifier`, a scikit-learn estimator."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from model_store.errors import DataError, OptionError, TrainingWarning
from model_store.inputs.rows import as_texts, is_missing
from model_store.model.click_settings import ClickSettings
from model_store.model.settings import Settings
from model_store.options import parse_options
from parabel.targets import NAMED_FORMS, is_list, read_target
from parabel.training import train
from service.engine.options import SearchOptions

_NUMBERED = "classes are blank, or differ only in spaces, so `model_` has their places as labels"
_EPSILON = float(np.finfo(np.float64).eps)


class _AlsoParameter:
    """`score` is a setting of training, and scikit-learn's name for a method.

    Reading it gives the method. Setting it stores the parameter, which `get_params` gives.
    """

    def __init__(self, method: Callable[..., float]) -> None:
        self._method = method

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self._method.__get__(instance, owner)

    def __set__(self, instance: object, value: str | None) -> None:
        vars(instance)[self._method.__name__] = value


class ParabelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """X is texts or a matrix. y has a class or a list of labels for each row, or is a 0/1 matrix.

    The parameters are the settings of `parabel.train` and the options of `Model.predict_many`.
    None means their default. Only a row's best `k` labels are scored. Where a row may have several
    labels, `predict` gives those that reach `min_score`.

    After `fit`, `model_` is the `parabel.Model`, to save and serve.
    """

    def __init__(
        self,
        *,
        trees: int | None = None,
        max_leaf: int | None = None,
        arity: int | None = None,
        split: Literal["kmeans", "random"] | None = None,
        loss: Literal["hinge", "log"] | None = None,
        cost: float | None = None,
        prune: float | None = None,
        hinge_power: int | None = None,
        ngrams: int | None = None,
        label_text: bool | None = None,
        rerank: bool | None = None,
        sources: str | Sequence[str] | None = None,
        min_label_count: int | None = None,
        seed: int | None = None,
        preset: Literal["default", "paper"] | None = None,
        score: Literal["relevance", "clicks"] | None = None,
        half_life: str | None = None,
        max_pairs: int | None = None,
        k: int | None = None,
        beam: int | None = None,
        tail: float | None = None,
        min_score: float = 0.5,
        threads: int | None = None,
    ) -> None:
        self.trees = trees
        self.max_leaf = max_leaf
        self.arity = arity
        self.split = split
        self.loss = loss
        self.cost = cost
        self.prune = prune
        self.hinge_power = hinge_power
        self.ngrams = ngrams
        self.label_text = label_text
        self.rerank = rerank
        self.sources = sources
        self.min_label_count = min_label_count
        self.seed = seed
        self.preset = preset
        self.score = score
        self.half_life = half_life
        self.max_pairs = max_pairs
        self.k = k
        self.beam = beam
        self.tail = tail
        self.min_score = min_score
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.classifier_tags.multi_label = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Parameters that a pickle from an earlier release lacks get their defaults."""
        super().__setstate__(vars(type(self)()) | state)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep), "score": vars(self)["score"]}

    def fit(
        self, X: Any, y: Any, *, clicks: Any = None, times: Any = None, impressions: Any = None
    ) -> Self:
        """`clicks`, `times` and `impressions` need `score="clicks"`, and have one item per row."""
        self._options()
        rows = self._rows(X, reset=True)
        target, classes, truth = read_target(y)
        params = self.get_params()
        fields = Settings.__struct_fields__ + ClickSettings.__struct_fields__
        settings = {name: params[name] for name in fields if name in params}
        counts_clicks = params["score"] == "clicks"
        # The model gets the classes' own names, to learn from and to serve, if it can hold them.
        names, is_named = [str(name).strip() for name in classes], target in NAMED_FORMS
        if is_named and len(set(names) - {""}) < len(names):
            warnings.warn(_NUMBERED, TrainingWarning, stacklevel=2)
            is_named = False
        labels = truth
        if counts_clicks and not is_named:
            names, is_named = list(map(str, range(len(classes)))), True
        if is_named:
            spans = np.split(truth.indices, truth.indptr[1:-1])
            labels = [[names[column] for column in span.tolist()] for span in spans]
        weights = _for_each_label("clicks", clicks, truth, counts_clicks)
        shown = _for_each_label("impressions", impressions, truth, counts_clicks)
        self.model_ = train(
            rows, labels, weights=weights, times=times, impressions=shown, threads=self.threads,
            **settings,
        )  # fmt: skip
        self.classes_, self._target = classes, target
        self._columns = np.arange(len(classes))  # each label's place in `classes_`
        if is_named:
            places = {name: column for column, name in enumerate(names)}
            self._columns = np.array([places[label] for label in self.model_.labels])
        self._priors = np.bincount(truth.indices, minlength=len(classes)) / truth.nnz
        return self

    def predict(self, X: Any) -> Any:
        """The labels, in the form that y had in `fit`. A list has its best label first."""
        columns, scores = self._rank(X)
        if self._target == "classes":
            return self.classes_[self._best(columns, scores)]
        is_kept = (columns >= 0) & (scores >= self._options().min_score)
        if self._target == "lists":
            pairs = zip(columns, is_kept, strict=True)
            return [self.classes_[row[kept]].tolist() for row, kept in pairs]
        ones = self._matrix(columns, is_kept.astype(self.classes_.dtype))
        return ones if self._target == "sparse" else ones.toarray()

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The scores, as a dense array of rows by `classes_`.

        If y had one class for each row, a row's scores sum to 1. Otherwise each lies strictly
        between 0 and 1. They are calibrated only if `model_.info["calibrated"]` says so.
        """
        scores: NDArray[np.float64] = self._matrix(*self._rank(X)).toarray()
        if self._target != "classes":
            return scores.clip(_EPSILON, 1 - _EPSILON, out=scores)
        scores[~scores.any(axis=1)] = self._priors
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    @_AlsoParameter
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """P@1 as a share of the rows that have a label. With one class a row, that is accuracy."""
        columns, scores = self._rank(X)
        target, classes, truth = read_target(y)
        are_named = [kind in NAMED_FORMS for kind in (target, self._target)]
        if any(are_named) != all(are_named) or truth.shape[0] != len(columns):
            raise DataError("y must have the form that it had in `fit`, and a row for each of X")
        if not all(are_named) and len(classes) != len(self.classes_):
            raise DataError(f"y has {len(classes)} columns, but in `fit` {len(self.classes_)}")
        places = {label: column for column, label in enumerate(classes.tolist())}
        in_truth = np.array([*(places.get(label, -1) for label in self.classes_.tolist()), -1])
        best = in_truth[self._best(columns, scores) if target == "classes" else columns[:, 0]]
        is_hit = (best >= 0) & (truth[np.arange(len(best)), best] > 0)
        weights = np.ones(len(best)) if sample_weight is None else np.asarray(sample_weight)
        return float(np.average(is_hit, weights=weights * (np.diff(truth.indptr) > 0)))

    def _options(self) -> SearchOptions:
        given = {"k": self.k, "beam": self.beam, "tail": self.tail, "min_score": self.min_score}
        return parse_options(given, SearchOptions)

    def _rows(self, given: Any, reset: bool) -> Any:
        texts = as_texts(given) if not isinstance(given, str | bytes) else None
        if texts and any(isinstance(text, str) or is_missing(text) for text in texts):
            if reset:
                self.__dict__.pop("n_features_in_", None)
                self.__dict__.pop("feature_names_in_", None)
            return texts
        return validate_data(self, given, accept_sparse="csr", reset=reset)

    def _rank(self, given: Any) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Rows by k: places in `classes_`, padded with -1, and scores, padded with 0."""
        check_is_fitted(self, "model_")
        indices, scores = self.model_.predict_many(
            self._rows(given, False), self.k, beam=self.beam, tail=self.tail, threads=self.threads
        )
        return np.append(self._columns, -1)[indices], scores.astype(np.float64)

    def _best(self, columns: NDArray[np.intp], scores: NDArray[np.float64]) -> NDArray[np.intp]:
        """The first class with the top score, as `argmax` has it; with no score, the commonest."""
        is_top = scores == scores.max(axis=1, keepdims=True)
        best = np.where(is_top, columns, len(self.classes_)).min(axis=1)
        return np.asarray(np.where(scores.any(axis=1), best, self._priors.argmax()))

    def _matrix(self, columns: NDArray[np.intp], values: NDArray[Any]) -> Any:
        places = np.nonzero(values)
        shape = len(columns), len(self.classes_)
        return scipy.sparse.csr_array((values[places], (places[0], columns[places])), shape)


def _for_each_label(name: str, counts: Any, truth: Any, is_used: bool) -> list[Any] | None:
    """Repeat each row's count for each of its labels, which is the form that `train` takes."""
    if counts is None:
        return None
    if not is_used:
        raise OptionError(f'`{name}` does nothing without score="clicks"')
    counts = np.asarray(counts, object)
    if counts.shape != truth.shape[:1] or any(map(is_list, counts)):
        raise DataError(f"`{name}` must have one number for each row")
    return [[count] * size for count, size in zip(counts, np.diff(truth.indptr), strict=True)]
