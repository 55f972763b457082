"""From the text `pkg.mod:Name`, `path/net.py:Name` or either with `(literals)` to the user's code."""

import ast
import importlib
import importlib.util
import re
import sys
from functools import partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from nca_props.model.subject import digest
from nca_props.records.errors import InputError, blamed_on

FORM = re.compile(r"(?P<where>.+?):(?P<name>[^\W\d][\w.]*)\s*(?P<arguments>\(.*\))?", re.DOTALL)


def imported(text: str) -> Any:
    """What the text names. If it gives arguments, what calling that with them returns."""
    code = named(text)
    with blamed_on(f"Calling {text}"):
        return code() if isinstance(code, partial) else code


def named(text: str) -> Any:
    """What the text names. If it gives arguments, they are bound to it in a `partial`."""
    if not (parts := FORM.fullmatch(text.strip())):
        raise InputError(f'{text} is not of the form pkg.mod:Name, path/net.py:Name or "pkg.mod:Name(16, hidden=128)".')
    where, literals = parts["where"], parts["arguments"] and _literals(parts["arguments"], text)
    # As under `python -m`. Only now, because the user has asked for code from this folder.
    _search(Path.cwd())
    with blamed_on(f"Importing {text}", "It must be importable from the current folder, or be the path of a .py file."):
        module = _from_file(Path(where).expanduser()) if where.endswith(".py") else importlib.import_module(where)
        code: Any = reduce(getattr, parts["name"].split("."), module)
        return partial(code, *literals[0], **literals[1]) if literals else code


def _literals(arguments: str, text: str) -> tuple[list[Any], dict[str, Any]]:
    try:
        call: Any = ast.parse(f"f{arguments}", mode="eval").body
        if isinstance(call.func, ast.Name) and all(word.arg for word in call.keywords):
            return list(map(ast.literal_eval, call.args)), {w.arg: ast.literal_eval(w.value) for w in call.keywords}
    except (SyntaxError, ValueError, TypeError, AttributeError):
        pass
    raise InputError(
        f"The arguments in {text} must be literals, such as 16, 0.5, 'relu' or [64, 64]. For anything else, name a "
        "function that takes no arguments and returns what you need."
    )


def _from_file(path: Path) -> ModuleType:
    """The file may import its neighbours: by name as a script does, or relatively if its folder is a package."""
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    path = path.resolve()
    root = next(folder for folder in path.parents if not (folder / "__init__.py").is_file())
    _search(root)
    _search(path.parent)
    # Under its usual name it is the same module that the user's other code imports, unless that name is taken.
    usual = ".".join(path.relative_to(root).with_suffix("").parts)
    top = "." not in path.stem and importlib.util.find_spec(usual.partition(".")[0])
    if top and top.origin and Path(top.origin).resolve() in (path, root / usual.partition(".")[0] / "__init__.py"):
        return importlib.import_module(usual)
    if (name := f"own_{digest(bytes(path))[:12]}") not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _search(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
