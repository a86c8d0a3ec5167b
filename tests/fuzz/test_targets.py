import importlib
from pathlib import Path

import pytest

from tests.fuzz.mutation import mutants

pytestmark = pytest.mark.slow

TARGETS = sorted(path.stem for path in Path(__file__).with_name("targets").glob("*.py"))


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_is_read_or_refused(name):
    target = importlib.import_module(f"tests.fuzz.targets.{name}")
    seeds = target.seeds()
    for data in [*seeds, *mutants(seeds, getattr(target, "QUICK_RUNS", 500))]:
        target.check(data)
