"""Which shifted conditions to fine-tune on, for any task. Levels are indices into a ray."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import numpy as np

from nca_props.model.arrays import Tensors
from nca_props.records.axis import Axis, Ray, coordinates
from nca_props.records.condition import Condition
from nca_props.records.domain import Value
from nca_props.records.space import Space
from nca_props.runner.runner import Runner
from nca_props.tasks.training import Trainee

NEIGHBOURHOOD = (0.6, 1.5)
"""How far out to draw, relative to the failure."""


def topic(ray: Ray) -> str:
    """What holds a ray out: its axis or, for a wound, its geometry."""
    return ray.variant if ray.axis == "severity" else ray.axis


class Curriculum:
    """Until it is aimed at failures, it draws levels uniformly."""

    def __init__(self, rays: Iterable[Ray], conditions: Mapping[str, list[Condition]]) -> None:
        """`conditions` holds, by ray, those of the levels that can be trained on."""
        self.rays = [ray for ray in rays if len(conditions.get(ray.name, ())) > 1]
        self.conditions = conditions
        self.aims: dict[str, tuple[int, int]] | None = None
        """By ray, the level to draw around and the farthest level to draw."""
        self.reach: dict[str, int] = {}
        """By ray, the farthest level trained on."""

    @property
    def active(self) -> list[Ray]:
        return [ray for ray in self.rays if self.aims is None or ray.name in self.aims]

    def aim(self, failures: Mapping[str, int]) -> None:
        """At each ray's failing level. A ray without one is rehearsed as far as it has been trained."""
        self.aims = {}
        for ray in self.rays:
            last = len(self.conditions[ray.name]) - 1
            # Growth's pool rehearses long rollouts, at no extra cost.
            low, high = ray.trained if ray.trained and ray.axis != "steps" else (0, -1)
            trained = [level for level in range(last + 1) if low <= ray.levels[level] <= high]
            if ray.name in failures:
                self.aims[ray.name] = max(failures[ray.name], 1), last
            elif known := max([self.reach.get(ray.name, 0), *trained]):
                self.aims[ray.name] = known, known

    def draw(self, generator: np.random.Generator) -> tuple[str, int]:
        """An active ray's name and a level. Each axis gets the same share, however many rays it has."""
        axis = generator.choice(sorted({ray.axis for ray in self.active}))
        name = str(generator.choice([ray.name for ray in self.active if ray.axis == axis]))
        if self.aims is None:
            return name, int(generator.integers(1, len(self.conditions[name])))
        centre, last = self.aims[name]
        return name, min(round(centre * generator.uniform(*NEIGHBOURHOOD)), last)

    def record(self, name: str, level: int) -> None:
        self.reach[name] = max(self.reach.get(name, 0), level)

    def topics(self) -> set[str]:
        return {topic(ray) for ray in self.rays if ray.name in self.reach}

    def training(self, space: Space, also: Mapping[str, Iterable[Value]]) -> dict[str, Any]:
        """The card's entries that cover what it recorded, the values in `also`, and what was trained on before."""
        drawn = {key: list(values) for key, values in also.items()}
        for name, level in self.reach.items():
            for key, value in self.conditions[name][level].items():
                drawn.setdefault(key, []).append(value)
        return {key: _covering(space.axis(key), values) for key, values in drawn.items()}

    def memory(self) -> Tensors:
        return {"levels": np.frombuffer(json.dumps([self.aims, self.reach]).encode(), np.uint8)}

    def recall(self, memory: Tensors) -> None:
        self.aims, self.reach = json.loads(memory["levels"].tobytes())


class Tuner(Trainee, Protocol):
    """A trainee that takes part of each batch from a curriculum, and keeps it in its `memory`."""

    curriculum: Curriculum

    def current(self) -> Runner:
        """It runs the weights as they stand."""

    def topics(self) -> set[str]:
        """The axes and geometries that it has trained on."""


def _covering(axis: Axis, drawn: Iterable[Value]) -> list[Value]:
    if not axis.ordered:
        return list(dict.fromkeys([*(axis.trained or ()), *drawn]))
    values = [value for value in (*(axis.trained or ()), axis.origin, *drawn) if value is not None]
    columns = list(zip(*map(coordinates, values), strict=True))
    ends = [tuple(map(end, columns)) for end in (min, max)]
    return [end[0] if len(end) == 1 else axis.domain.show(end) for end in ends]
