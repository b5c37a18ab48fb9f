"""How kernels are compiled and cached. With ``NUMBA_DISABLE_JIT=1`` they all run as plain Python."""

from __future__ import annotations

import functools
import hashlib
import inspect
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import lower_builtin, register_jitable, type_callable

_Function = TypeVar("_Function", bound=Callable[..., Any])

COMPILING: bool = not numba.config.DISABLE_JIT
# No reference counts, since nothing allocates. Fused multiply-add only: full fastmath drops NaN tests.
_OPTIONS = {"_nrt": False, "fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCES: set[str] = set()
"""The modules that hold compiled code."""


@functools.cache
def fingerprint(module: str) -> str:
    """A hash of a module and of the compiled code that it imports. numba itself looks at one file only."""
    _SOURCES.add(module)
    names = vars(sys.modules[module]) if module in sys.modules else {}
    used = {getattr(value, "__module__", None) for value in names.values() if callable(value)}
    digest = hashlib.sha256(
        b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    )
    digest.update("".join(fingerprint(name) for name in sorted(_SOURCES & used - {module})).encode())
    with suppress(KeyError, OSError):  # a notebook has no file, and no cache either
        digest.update(Path(names["__file__"]).read_bytes())
    return digest.hexdigest()[:8]


class _Checked(IndexDataCacheFile):  # type: ignore[misc]
    """Damaged machine code would still unpickle, and then crash the process, so each file has a checksum."""

    def _save_data(self, name: str, data: Any) -> None:
        super()._save_data(name, (zlib.crc32(packed := self._dump(data)), packed))

    def _load_data(self, name: str) -> Any:
        checksum, packed = super()._load_data(name)
        if zlib.crc32(packed) != checksum:
            raise pickle.UnpicklingError(name)
        return pickle.loads(packed)


class _Cache(FunctionCache):  # type: ignore[misc]
    """A damaged entry is compiled again, and one that cannot be saved is done without."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _Checked

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling lets out whatever the damage leads to
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError, EOFError, pickle.PickleError):
            super().save_overload(signature, result)


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile on first use, and cache on disk where any cache folder is writable."""
    if not COMPILING:
        return function
    # The cache entry takes its name from the function's, so a renamed twin is compiled.
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__qualname__ = f"{function.__qualname__}_{fingerprint(function.__module__)}"
    compiled = numba.njit(**_OPTIONS | options)(twin)
    with suppress(RuntimeError):
        compiled._cache = _Cache(twin)
    return cast(_Function, compiled)


def _register(function: Callable[..., Any], forceinline: bool) -> None:
    """Teach numba to call ``function``, leaving all optimising to the kernel that it ends up in.

    With `register_jitable` every level of nesting optimises and assembles all that lies below it again,
    which more than doubles the wait on first use.
    """
    from numba.core import compiler
    from numba.core.cpu_options import FastMathOptions
    from numba.core.registry import cpu_target

    @functools.cache
    def compiled(*argument_types: Any) -> Any:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.forceinline, flags.nrt, flags.error_model = forceinline, False, "numpy"
        flags.fastmath = FastMathOptions(_OPTIONS["fastmath"])
        context = cpu_target.target_context
        library = context.codegen().create_library(function.__name__)
        library._optimize_final_module = lambda: None
        library._finalize_final_module = lambda: setattr(library, "_finalized", True)
        typing = cpu_target.typing_context
        return compiler.compile_extra(typing, context, function, argument_types, None, flags, {}, library)

    def signature(*argument_types: Any) -> Any:
        return compiled(*map(types.unliteral, argument_types)).signature

    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = compiled(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, args)

    signature.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    type_callable(function)(lambda context: signature)
    lower_builtin(function, types.VarArg(types.Any))(call)


@functools.cache
def _shortcut_works() -> bool:
    """Whether this numba still has the private parts that `_register` leans on."""
    try:
        from numba.core import codegen, compiler, cpu_options, registry

        library, flags = codegen.JITCodeLibrary, compiler.Flags
        needed = (library._optimize_final_module, library._finalize_final_module, flags.no_compile)
        return all((*needed, compiler.compile_extra, cpu_options.FastMathOptions, registry.cpu_target))
    except (ImportError, AttributeError):
        return False


def part(function: _Function, forceinline: bool = False) -> _Function:
    """Compile a piece of a kernel, which other compiled code can call."""
    _SOURCES.add(function.__module__)
    if _shortcut_works():
        _register(function, forceinline)
    else:
        register_jitable(forceinline=forceinline, **_OPTIONS)(function)
    return function


def inline(function: _Function) -> _Function:
    """Compile a piece of a kernel into its callers, for the hot path."""
    return part(function, forceinline=True)
