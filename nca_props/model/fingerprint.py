"""Telling one function of the user's from another, by what it says and not by what it is called."""

import ast
import hashlib
import inspect
import textwrap
from contextlib import suppress
from functools import partial
from types import CodeType
from typing import Any

import numpy as np

DEEPEST = 4


def fingerprint(code: Any) -> str:
    """It changes with the code and with the plain values that it uses. Comments and layout do not count."""
    return hashlib.sha256(_spelled(code, DEEPEST).encode()).hexdigest()[:16]


def _spelled(value: Any, depth: int) -> str:
    def each(*parts: Any) -> str:
        return repr([_spelled(part, depth - 1) for part in parts] if depth else [])

    if isinstance(value, bool | int | float | str | bytes | slice | None):
        return repr(value)
    if isinstance(value, tuple | list | frozenset):
        return each(*(sorted(value, key=repr) if isinstance(value, frozenset) else value))
    if isinstance(value, partial):
        return each(value.func, *value.args, *value.keywords.items())
    if isinstance(value, CodeType):
        return each(value.co_code, value.co_names, *value.co_consts)
    if inspect.ismethod(value):
        return _spelled(value.__func__, depth)
    if inspect.isfunction(value):
        used = inspect.getclosurevars(value)
        # Lists and dictionaries that a function can reach are as likely to be its log as its settings.
        settings = [part for part in (*used.nonlocals.values(), *used.globals.values()) if not isinstance(part, list)]
        own = [part for part in settings if not callable(part) or getattr(part, "__module__", "") == value.__module__]
        return _text(value) + each(value.__defaults__, *(value.__kwdefaults__ or {}).values(), *own)
    if hasattr(value, "__array__") and hasattr(value, "tolist") and not inspect.isclass(value):
        return hashlib.sha256(np.array(value.tolist()).tobytes()).hexdigest()
    if callable(value) and not inspect.isclass(value):
        return type(value).__qualname__ + each(type(value).__call__, *getattr(value, "__dict__", {}).values())
    return ""


def _text(function: Any) -> str:
    """Source is the same under every version of Python, but that of a lambda is its whole line."""
    if function.__name__ != "<lambda>":
        with suppress(OSError, SyntaxError):
            return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function))))
    return _spelled(function.__code__, DEEPEST)
