"""Viper for CPython: numba compiles the kernels' unchanged source. This file never goes to a board."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import platformdirs
from numba import types
from numba.extending import intrinsic, overload

Function = TypeVar("Function", bound=Callable[..., Any])

_POINTER = types.CPointer(types.int32)


def compiled(function: Function, **options: Any) -> Function:
    """`numba.njit` without the GIL, cached in the user's cache folder rather than beside the source.

    numba notices edits only to a function's own file, so the folder is named after all of this package.
    """
    chosen = numba.config.CACHE_DIR
    root = Path(chosen) if chosen else platformdirs.user_cache_path("boltear")
    numba.config.CACHE_DIR = str(root / f"kernels-{_sources_digest()}")
    try:
        return numba.njit(function, cache=True, nogil=True, **options)
    except RuntimeError:  # no folder can be written, so every run compiles
        return numba.njit(function, nogil=True, **options)
    finally:
        numba.config.CACHE_DIR = chosen


@cache
def _sources_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    kernels = [text for path in sources if b"micropython" in (text := path.read_bytes())]
    return hashlib.sha256(b"".join(kernels)).hexdigest()[:12]


@intrinsic
def ptr32(_: Any, source: Any) -> Any:
    """Viper's cast of an array, an address or a pointer. Arrays must be contiguous."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = context.get_value_type(_POINTER)
        if isinstance(source, types.Buffer):
            return builder.bitcast(context.make_array(source)(context, builder, args[0]).data, pointer)
        return args[0] if source == _POINTER else builder.inttoptr(args[0], pointer)

    return _POINTER(source), emit


@intrinsic
def _address(_: Any, pointer: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(args[0], context.get_value_type(types.intp))

    return types.intp(pointer), emit


@overload(int, strict=False)
def _int_of_pointer(value: Any) -> Any:
    return (lambda value: _address(value)) if isinstance(value, types.CPointer) else None


class micropython:
    @staticmethod
    def native(function: FunctionType) -> Any:
        return compiled(function, no_cfunc_wrapper=True)

    @staticmethod
    def viper(function: FunctionType) -> Any:
        """Compile a kernel behind an entry that casts its arguments as their annotations say."""
        parameters = inspect.signature(function).parameters.values()
        names = ", ".join(p.name for p in parameters)
        casts = ", ".join(
            f"{'ptr32' if p.annotation is ptr32 else 'int64'}({p.name})"
            if p.annotation in (ptr32, int)
            else p.name
            for p in parameters
        )
        kernel = numba.njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
        scope = {"__name__": function.__module__, "kernel": kernel, "ptr32": ptr32, "int64": numba.int64}
        entry = f"def {function.__name__}({names}): return kernel({casts})"
        exec(compile(entry, function.__code__.co_filename, "exec"), scope)
        return compiled(scope[function.__name__], no_cfunc_wrapper=True, _nrt=False)


def const(value: int) -> int:
    return value
