"""The sizes past which a number would overflow."""

from model_store.errors import DataError
from model_store.model.forest import BLOCK_COLUMNS
from model_store.model.settings import Settings


def check_limits(n_rows: int, n_labels: int, settings: Settings) -> None:
    """Row numbers have 31 bits, and a run's place among its feature's bytes has 32."""
    if n_rows + n_labels >= 2**31:
        raise DataError(f"rows and labels together must be under {2**31:,}; train on a sample")
    n_nodes = 4 * -(-n_labels // settings.max_leaf)
    n_columns = n_labels + n_nodes
    most_bytes = 2 * n_columns + 3 * (n_nodes + n_columns // BLOCK_COLUMNS)  # in one tree
    if (most_trees := (2**32 - 1) // most_bytes) < settings.trees:
        raise DataError(
            f"{n_labels:,} labels in leaves of {settings.max_leaf:,} allow at most {most_trees} "
            "trees; lower --trees, raise --max-leaf, or set --min-label-count"
        )
