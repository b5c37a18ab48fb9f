"""Calls that leave a kernel: to other compiled code by its address, and to Python.

An address is data, so one compiled loop serves every model and filter. Exceptions pass up through these calls.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer, infer_global
from numba.extending import lower_builtin

from gating._kernels.compile import COMPILING, inline, kernel

_Function = TypeVar("_Function", bound=Callable[..., Any])


def intrinsic(result: Callable[..., Any], lower: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Give a Python function a body in machine code. ``result`` maps the arguments' types to the result's."""

    def teach(function: Any) -> Any:
        @infer
        class Typing(AbstractTemplate):  # type: ignore[misc]
            key = function

            def generic(self, arguments: Any, keywords: Any) -> Any:
                return result(*arguments)(*map(types.unliteral, arguments))

        infer_global(function, types.Function(Typing))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return teach


_dispatcher = functools.cache(functools.partial(kernel, no_cpython_wrapper=True))


@functools.cache
def address_of(function: Callable[..., Any], *argument_types: Any) -> int:
    """Compile a function, for `perform` if it is annotated to return None, and else for `ask`.

    A function that is compiled already keeps its own options.
    """
    if not COMPILING:
        return id(function)
    compiled: Any = function if hasattr(function, "overloads") else _dispatcher(function)
    silent = compiled.py_func is not function and function.__annotations__.get("return", "") in (None, "None")
    compiled.compile((types.none if silent else types.int64)(*argument_types))
    result = compiled.overloads[argument_types]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _object_at(address: int) -> Any:
    return ctypes.cast(address, ctypes.py_object).value


def _by_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    convention, shape = context.call_conv, (signature.return_type, signature.args[1:])
    function = builder.inttoptr(args[0], convention.get_function_type(*shape).as_pointer())
    status, result = convention.call_function(builder, function, *shape, args[1:])
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@intrinsic(lambda *_: types.int64, _by_address)
def ask(address: int, *arguments: Any) -> int:
    """Call what `address_of` compiled, and return its answer."""
    return int(_object_at(address)(*arguments))


@intrinsic(lambda *_: types.none, _by_address)
def perform(address: int, *arguments: Any) -> None:
    """Call what `address_of` compiled."""
    _object_at(address)(*arguments)


def _to_python(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    python = context.get_python_api(builder)
    result = python.call_function_objargs(builder.inttoptr(args[0], python.pyobj), [])
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        context.call_conv.return_exc(builder)
    python.decref(result)
    return context.get_dummy_value()


@intrinsic(lambda _: types.none, _to_python)
def call_python(identity: int) -> None:
    """``call_python(id(function))`` runs ``function()``. It needs the GIL, and the caller keeps it alive."""
    _object_at(identity)()


def _calling(name: str) -> Callable[..., Any]:
    """A function of Python's C interface, whose pointers go by their addresses."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        if not args:
            return builder.ptrtoint(getattr(python, name)(), ir.IntType(64))
        getattr(python, name)(builder.inttoptr(args[0], python.voidptr))
        return context.get_dummy_value()

    return lower


@intrinsic(lambda: types.int64, _calling("save_thread"))
def release_gil() -> int:
    """Let other threads run, until the answer goes to `take_gil`. Nothing in between may call Python, or raise."""
    return 0


@intrinsic(lambda _: types.none, _calling("restore_thread"))
def take_gil(thread: int) -> None:
    """The end of `release_gil`."""


def _to_signal_handlers(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(ir.IntType(32), [])
    raised = builder.call(cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals"), [])
    with cgutils.if_unlikely(builder, cgutils.is_true(builder, raised)):
        context.call_conv.return_exc(builder)
    return context.get_dummy_value()


@intrinsic(lambda: types.none, _to_signal_handlers)
def _check_signals() -> None:
    """Python does that by itself."""


@inline
def allow_interrupt(turn: int) -> None:
    """Let Ctrl-C end a long loop. Looking at every 32nd turn costs nothing that can be measured."""
    if turn & 31 == 0:
        _check_signals()
