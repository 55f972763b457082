"""Rollouts in, kernel calls out."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from nca_props.engine import keyed
from nca_props.engine.cpu.assembly import STEP_SIZE, Assembly
from nca_props.engine.cpu.boards import board_of
from nca_props.engine.cpu.emptiness import from_nothing
from nca_props.engine.cpu.graph import HERE, Offset
from nca_props.engine.cpu.kernel import SPARE, USED, WIDTH, Work, advance
from nca_props.engine.cpu.lowering import Lowering
from nca_props.engine.cpu.network import schedule_for
from nca_props.engine.cpu.schedule import Schedule, schedule_of
from nca_props.engine.cpu.sums import Watch
from nca_props.engine.cpu.tiles import TAPS, TILE, Dice, Grid, Scratch, aligned
from nca_props.engine.padding import starts
from nca_props.engine.patch import Patch
from nca_props.engine.rollout import Advance, Probe, Rollout, World
from nca_props.model.arrays import Floats, Ints
from nca_props.model.program import Program
from nca_props.model.rule import Rule, turned


class KernelEngine:
    name = "numba"
    batch = 1
    keyed = True

    def __init__(self, channels: int, schedule_in: Callable[[World], Schedule]) -> None:
        self.channels, self._schedule_in = channels, schedule_in

    def advance(self, rollouts: Sequence[Rollout]) -> list[Advance]:
        return [self._advance(rollout) for rollout in rollouts]

    def _advance(self, rollout: Rollout) -> Advance:
        schedule = self._schedule_in(rollout.world)
        law, work = schedule.law_at(rollout.world.step_size), workspace(schedule, rollout, schedule.depth)
        taken, (top, bottom, left, right) = advance(schedule.code, law, work, 0, rollout.steps)
        while 0 <= taken < rollout.steps:
            taken, (top, bottom, left, right) = advance(schedule.code, law, work, taken, rollout.steps)
        state = Patch(canvas_of(work.grid)[top:bottom, left:right].copy(), top, left)
        reach = None if law.everywhere else tuple((work.box + law.reach * np.array([-1, 1, -1, 1])).tolist())
        return Advance(state, work.watch.sums, taken >= 0, int(work.cost[0]), reach)


class SparseEngine(KernelEngine):
    """The built-in rule, which is another program for each angle and padding."""

    def __init__(self, rule: Rule[Floats]) -> None:
        schedules = lru_cache(8)(lambda angle, padding: schedule_for(turned(rule, angle), padding))
        super().__init__(rule.channels, lambda world: schedules(world.angle, world.padding))
        self.rule = rule


def program_engine(program: Program) -> KernelEngine | None:
    """None if empty space stops being finite. A mask would then hide on the kernel what it does not hide in torch."""
    graph = Lowering(program)
    if not np.isfinite(from_nothing(graph, 1.0)).all():
        return None
    schedule = schedule_of(graph)
    return KernelEngine(program.channels, lambda world: schedule)


def workspace(schedule: Schedule, rollout: Rollout, depth: int) -> Work:
    """A canvas with the rollout's state on it, and the buffers that a step needs."""
    world, probe, (rows, columns), assembly = rollout.world, rollout.probe, rollout.state.window, schedule.assembly
    height, width = world.canvas
    tables = addresses(tuple(assembly.taps), height, width, depth)
    grid = Grid(aligned((height + 1) * (width + 1) * depth), height, width, schedule.channels, depth, *tables)
    canvas_of(grid)[rows, columns] = rollout.state.cells
    boards = np.zeros((SPARE + 1, height, -(-width // 64)), np.uint64)

    keys = np.array([world.fire_key, *(keyed.key_for(world.rng, keyed.draw_name(n)) for n in assembly.draws)])
    offsets = np.zeros(boards.shape[2] * 64, np.int32)
    offsets[:width] = world.offsets[1]
    dice = Dice(keys, keyed.cutoff(world.fire_rate), world.offsets[0], offsets)

    scratch = scratch_for(assembly, height * width, schedule.law.stages[:, WIDTH].max())
    scratch.registers[STEP_SIZE : STEP_SIZE + TILE] = world.step_size
    watch = Watch(np.empty(0, np.float32), np.zeros_like(boards[USED]), np.empty((0, 3)))
    if isinstance(probe, Probe):
        wound = watch.wound if probe.wound is None else board_of(probe.wound)
        watch = Watch(probe.goal.reshape(-1), wound, np.zeros((rollout.steps, 3)))
    window, box = (rows.start, rows.stop, columns.start, columns.stop), np.array([height, 0, width, 0])
    return Work(grid, dice, scratch, watch, boards, window, rollout.start, box, np.zeros(1, np.int64))


def scratch_for(assembly: Assembly, cells: int, outputs: int) -> Scratch:
    registers = aligned(assembly.size)
    registers[: len(assembly.constants)] = assembly.constants
    places, results = np.empty((cells, 2), np.uint32), np.empty((cells + TILE) * outputs, np.float32)
    return Scratch(registers, np.empty((len(assembly.taps) + TAPS) * TILE, np.int64), places, results)


def canvas_of(grid: Grid) -> Floats:
    """[H, W, C]: a view of the state."""
    return grid.cells.reshape(grid.height + 1, grid.width + 1, grid.depth)[:-1, :-1, : grid.channels]


@lru_cache(64)
def addresses(taps: tuple[Offset, ...], height: int, width: int, depth: int) -> tuple[Ints, Ints]:
    """A Grid's rows and columns."""
    taps, margin = taps + (HERE,) * (-len(taps) % TAPS), max(max(abs(dy), abs(dx)) for dy, dx, _ in taps)
    rows = [starts(height, wall, (width + 1) * depth, margin)[margin + dy :][:height] for dy, _, wall in taps]
    columns = [starts(width, wall, depth, margin)[margin + dx :][:width] for _, dx, wall in taps]
    return np.stack(rows, 1), np.stack(columns, 1)
