"""The back end for a user's module: the CPU kernel where the module was read as a program, and torch otherwise."""

from collections.abc import Sequence
from functools import lru_cache

from nca_props.engine.cpu.engine import program_engine
from nca_props.engine.dense import DenseEngine
from nca_props.engine.rollout import Advance, Engine, Frames, Rollout, by_group
from nca_props.model.own.model import OwnModel
from nca_props.model.program import Program


class OwnEngine:
    """Each padding, angle and level of an argument has a program of its own, and so a kernel of its own."""

    def __init__(self, model: OwnModel, device: str = "cpu") -> None:
        self.model, self.channels, self.keyed = model, model.channels, model.keyed
        self._dense = DenseEngine(model, device, "torch" if model.program else "module", model.keyed, model.alone)

        @lru_cache(16)
        def engine(program: Program | None) -> Engine:
            return (program and device == "cpu" and program_engine(program)) or self._dense

        self._engine, usual = engine, engine(model.program_for(model.own))
        self.name, self.batch = usual.name, usual.batch

    def advance(self, rollouts: Sequence[Rollout]) -> list[Advance]:
        def program(rollout: Rollout) -> Program | None:
            needs_torch = isinstance(rollout.probe, Frames) or rollout.world.turn
            return None if needs_torch else self.model.program_for(rollout.world.knobs)

        return by_group(rollouts, program, lambda group: self._engine(program(group[0])).advance(group))
