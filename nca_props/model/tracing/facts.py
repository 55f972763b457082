"""What a program shows of its rule."""

from collections import Counter
from collections.abc import Iterator

from nca_props.model.program import Constant, Instruction, Linear, Map, Program, Reduce, Tap, reads
from nca_props.model.rule import Padding


def neighbours(instruction: Instruction) -> Iterator[Tap]:
    return (tap for read in reads(instruction) for tap in read if tap.dy or tap.dx)


def pools(instruction: Instruction) -> bool:
    return isinstance(instruction, Reduce) and instruction.function != "sum"


def padding(program: Program) -> Padding | None:
    """That of perception, which an alive mask need not share."""
    perceiving = [each for each in program.instructions if not pools(each)]
    walls = Counter(tap.wall for each in perceiving for tap in neighbours(each))
    return next((wall if isinstance(wall, str) else "zeros" for wall, _ in walls.most_common(1)), None)


def reach(program: Program) -> int:
    """How far away a cell can be and still affect this one in a step."""
    reaches: list[int] = []
    for taps in [*(sum(reads(each), ()) for each in program.instructions), program.output]:
        reaches.append(max((reaches[tap.value] + max(abs(tap.dy), abs(tap.dx)) for tap in taps), default=0))
    return max(reaches)


def carried(program: Program) -> list[list[frozenset[int]]]:
    """For each channel of each value, the state's channels that reach it by no layer that mixes channels."""
    found = [[frozenset({channel}) for channel in range(program.instructions[0].width)]]
    for each in program.instructions[1:]:
        runs: list[tuple[Tap, ...]] = [()] * each.width
        if isinstance(each, Map):
            runs = list(zip(*each.operands, strict=True))
        elif isinstance(each, Linear | Reduce):
            groups = len(each.weight) if isinstance(each, Linear) else each.width
            length = len(each.read) // groups
            runs = [each.read[at * length : (at + 1) * length] for at in range(groups)]
            runs = [run * (len({tap[:2] for tap in run}) == 1) for run in runs]
            runs = [run for run in runs for _ in range(each.width // groups)]
        found.append([frozenset().union(*(found[tap.value][tap.channel] for tap in run)) for run in runs])
    return found


def alive_channels(program: Program) -> list[int]:
    """The channels that are held against a threshold, alone, to make a mask."""
    sources = carried(program)
    masks = [
        at for at, each in enumerate(program.instructions) if isinstance(each, Map) and each.function in ("lt", "le")
    ]
    return [min(sources[at][0]) for at in masks if len(sources[at]) == len(sources[at][0]) == 1]


def returns_change(program: Program) -> bool:
    """Whether no channel of the state is kept in the result."""
    sources = carried(program)
    return bool(program.output) and not any(
        at in sources[tap.value][tap.channel] for at, tap in enumerate(program.output)
    )


def updates(program: Program) -> dict[int, int]:
    """The instructions that add a learned change to the state, each with the change's place among its operands.

    Only masks, limits and the like may follow. A gate that blends the state with something learned has none.
    """
    sources, found = carried(program), dict[int, int]()
    learned, updated = {0: False}, {0: frozenset[int]()}
    for at, each in enumerate(program.instructions[1:], 1):
        values = {tap.value for read in reads(each) for tap in read}
        mixes = isinstance(each, Linear) and not any(sources[at])
        compares = isinstance(each, Map) and each.function in ("lt", "le", "eq")
        learned[at] = not compares and (mixes or any(learned[value] for value in values))
        updated[at] = frozenset() if compares else frozenset().union(*(updated[value] for value in values))
        if mixes or any(learned[value] and not updated[value] for value in values):
            found = {add: side for add, side in found.items() if add not in updated[at]}
        for side in {"add": (0, 1), "sub": (1,)}.get(each.function, ()) if isinstance(each, Map) else ():
            state, change = reads(each)[1 - side], reads(each)[side]
            if all(tap == Tap(0, tap.channel) for tap in state) and any(learned[tap.value] for tap in change):
                found[at], updated[at] = side, updated[at] | {at}
    return found


def step_size(program: Program) -> float:
    """The number that the code multiplies its last layer by, before it adds that to the state."""
    instructions, size = program.instructions, 1.0

    def number(read: tuple[Tap, ...]) -> float | None:
        held = instructions[read[0].value]
        return held.values[0] if isinstance(held, Constant) and held.width == 1 else None

    for at, side in list(updates(program).items())[:1]:
        each = instructions[reads(instructions[at])[side][0].value]
        while isinstance(each, Map) and each.function == "mul":
            factor, change = sorted(each.operands, key=lambda read: len(set(read)))
            size, each = size * (number(factor) or 1), instructions[change[0].value]
        if isinstance(each, Linear) and 0.001 <= size <= 100:
            return float(f"{size:.6g}")
    return 1.0
