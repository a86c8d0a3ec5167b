"""Fuzz one target with atheris: `python -m tests.fuzz TARGET [libFuzzer's options]`.

A target is a module in `targets/` with `seeds()`, a list of good inputs as bytes, and
`check(data)`, which raises if the product mishandles them.
"""

import importlib
import os
import sys
import tempfile
from pathlib import Path

import atheris

CAPS = ["-max_total_time=60", "-timeout=60", "-rss_limit_mb=3000"]  # a later option wins
FINDS = Path(".bench/fuzz")


def main(name, *options):
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    target = importlib.import_module(f"tests.fuzz.targets.{name}")
    FINDS.mkdir(parents=True, exist_ok=True)
    corpus = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=FINDS))
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
        target.check(seed)  # compiles, before libFuzzer's clock starts
    _instrument_our_python()
    arguments = [sys.argv[0], str(corpus), f"-artifact_prefix={FINDS}/{name}-", *CAPS, *options]
    atheris.Setup(arguments, target.check)
    atheris.Fuzz()


def _instrument_our_python():
    """Kernels are left as they are, since numba cannot compile instrumented bytecode."""
    ours = {"model_store", "parabel", "service", "trainer"}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] not in ours:
            continue
        members = [v for v in vars(module).values() if getattr(v, "__module__", None) == name]
        methods = [v for kind in members if isinstance(kind, type) for v in vars(kind).values()]
        for function in members + methods:
            if type(function) is type(main):
                atheris.instrument_func(function)


if __name__ == "__main__":
    main(*sys.argv[1:])
