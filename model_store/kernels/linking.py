"""Compiling a kernel and all that it calls as one module.

numba links every function with all that it calls, optimises the whole and makes machine code for
it. A helper five calls deep would go through all of that six times. Here a helper is only tidied,
and stays as LLVM IR until the kernel that Python calls is linked and optimised.
"""

from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Tidied(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        """With a few quick passes, so that there is less to copy into each caller."""
        parsed = llvm.parse_assembly(cgutils.normalize_ir_text(str(module)))
        parsed.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_simplify_cfg_pass()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
        passes.run(parsed, self._codegen._pass_builder())
        self._final_module.link_in(parsed)


class _Piece(_Tidied):
    """A helper's own code. It gets no address, and so no place for Python's objects."""

    codegen = SimpleNamespace(set_env=lambda name, objects: None)

    def add_ir_module(self, module: Any) -> None:
        """LLVM takes far longer over one long function than over the same code in several."""
        for function in module.functions:
            if not (function.is_declaration or "alwaysinline" in function.attributes):
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _Whole(_Tidied):
    """A kernel's code, with that of everything that it reaches."""

    _linking_libraries: list[Any]

    def finalize(self) -> None:
        module, reached = self._final_module, list(dict.fromkeys(self._linking_libraries))
        own = {function.name for function in module.functions if not function.is_declaration}
        for library in reached:
            if isinstance(library, _Piece):
                reached += dict.fromkeys(x for x in library._linking_libraries if x not in reached)
                module.link_in(library._final_module, preserve=True)
        for library in reached:  # numba's own, of which LLVM takes only what is called by now
            if not isinstance(library, _Piece):
                module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if function.name.startswith("_ZN") and not (
                function.is_declaration or function.name in own
            ):
                function.linkage = "internal"
        self._linking_libraries = []
        super().finalize()


class LinkOnly(Compiler):  # type: ignore[misc]
    """For numba's `pipeline_class`. Only `LinkAll` can link what it compiles."""

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, library or _Piece(target.codegen(), "piece"), *rest)


class LinkAll(Compiler):  # type: ignore[misc]
    """The `pipeline_class` of a function that Python calls."""

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, library or _Whole(target.codegen(), "kernel"), *rest)
        self.state.library.enable_object_caching()
