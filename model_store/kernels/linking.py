"""Compiling a function only so that kernels can link it in.

numba optimises every function, with all that it calls, and makes machine code for it. So a helper
five calls deep went through both six times, and that was over a third of all compiling. Here it
stays as LLVM IR until the kernel that Python calls is optimised, whole.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class LinkOnly(Compiler):  # type: ignore[misc]
    """For numba's `pipeline_class`. Python cannot call what it compiles."""

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, library or _Library(target.codegen(), "linked"), *rest)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Callers get a copy of the functions. LLVM makes no code for those that stay."""
        self._shared_module = self._final_module.clone()
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration and function.linkage.name in _EXPORTED:
                    function.linkage = linkage


_EXPORTED = "external", "linkonce_odr"
