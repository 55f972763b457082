"""A pickle as plain data. Its opcodes are only parsed, so nothing that it names is imported or called."""

import pickletools
from dataclasses import dataclass, field
from typing import IO, Any

from nca_props.records.errors import InputError

MOST_OPCODES = 5_000_000
CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}


@dataclass(eq=False, repr=False, slots=True)
class Stub:
    """Stands in for a class, a function, or what calling one would have made. A dictionary is one too."""

    name: str
    arguments: Any = ()
    state: Any = None
    items: list[tuple[Any, Any]] = field(default_factory=list)


def parse_pickle(stream: IO[bytes], storages: list[Stub]) -> Any:
    """The stream's next pickle. The torch storages that it refers to are added to `storages`."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[object, Any] = {}
    for count, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
        if count > MOST_OPCODES:
            raise InputError(f"has over {MOST_OPCODES:,} parts. Save the model's weights alone.")
        if opcode.name == "MARK":
            marks.append(len(stack))
        elif opcode.name.endswith(("PUT", "MEMOIZE")):
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif opcode.name.endswith("GET"):
            stack.append(memo[argument])
        elif opcode.name != "STOP":
            needed, mark = opcode.stack_before, pickletools.markobject
            first = marks.pop() - needed.index(mark) if mark in needed else len(stack) - len(needed)
            stack[first:] = [_result(opcode.name, argument, stack[first:], storages)] * len(opcode.stack_after)
    return stack[-1]


def _result(opcode: str, argument: Any, operands: list[Any], storages: list[Stub]) -> Any:
    match opcode, operands:
        case "GLOBAL", _:
            return Stub(argument.replace(" ", "."))
        case "STACK_GLOBAL", [str(module), str(name)]:
            return Stub(f"{module[:200]}.{name[:200]}")
        case (("REDUCE" | "NEWOBJ" | "NEWOBJ_EX"), [Stub(name), arguments, *_]):
            return Stub(name, arguments)
        case "BINPERSID", [["storage", Stub(name), str(key), *_]]:
            storages.append(Stub(name, key))
            return storages[-1]
        case "BINPERSID", [["module", kind, *_]]:
            return kind
        case "BUILD", [Stub() as stub, state]:
            stub.state = state
        case (("SETITEM" | "SETITEMS"), [Stub() as stub, *flat]):
            stub.items += zip(flat[::2], flat[1::2], strict=True)
        case (("APPEND" | "APPENDS"), [Stub() as stub, *values]):
            stub.items += enumerate(values, len(stub.items))
        case (("APPEND" | "APPENDS"), [list() as sequence, *values]):
            sequence += values
        case (("DICT" | "EMPTY_DICT"), flat):
            return Stub("dict", items=list(zip(flat[::2], flat[1::2], strict=True)))
        case _ if "TUPLE" in opcode or "LIST" in opcode:
            return operands
    return operands[0] if operands else CONSTANTS.get(opcode, argument)
