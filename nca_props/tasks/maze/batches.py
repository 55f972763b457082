"""Running trials together: mazes of one shape share each step's convolutions."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import nullcontext

import numpy as np
import torch

from nca_props.model.own_code import seeded
from nca_props.tasks.maze.card import MazeCard
from nca_props.tasks.maze.rules import Automaton, first_state, planes
from nca_props.tasks.maze.trial import Trial

CELLS_AT_ONCE = {"cpu": 1 << 13, "cuda": 1 << 20}
"""On a CPU, a batch whose state outgrows the cache is slower than two halves."""


def play(trials: Iterable[Trial], automaton: Automaton, card: MazeCard, device: str = "cpu") -> None:
    alike = defaultdict(list)
    for trial in trials:
        alike[trial.maze.walls.shape].append(trial)
    for (height, width), group in alike.items():
        size = 1 if automaton.alone else max(CELLS_AT_ONCE[torch.device(device).type] // (height * width), 1)
        for first in range(0, len(group), size):
            with seeded(group[first].rng, device) if automaton.fires_itself else nullcontext():
                _together(group[first : first + size], automaton, card, device)


@torch.no_grad()
def _together(trials: list[Trial], automaton: Automaton, card: MazeCard, device: str) -> None:
    seen = planes([trial.maze for trial in trials], card, device)
    state, update, last = first_state(seen, automaton.channels, card), automaton.updater(seen), None
    while trials:
        updated = update(state)
        if not automaton.fires_itself and any(trial.fire_rate < 1 for trial in trials):
            fires = torch.as_tensor(np.array([trial.fires() for trial in trials])[:, None], device=device)
            updated = torch.where(fires, updated, state)
        state = updated
        outputs = state[:, card.output_channel].cpu().numpy().copy()
        answers = outputs > card.mark_threshold if card.masks else outputs
        changed = [True] * len(trials) if last is None else (answers != last).any((1, 2))
        finite = np.isfinite(outputs).all((1, 2))
        for index, trial in enumerate(trials):
            trial.see(answers[index], changed[index], finite[index])
        last, going = answers, [index for index, trial in enumerate(trials) if not trial.done]
        if len(going) < len(trials):
            trials, seen, state, last = [trials[index] for index in going], seen[going], state[going], answers[going]
            update = automaton.updater(seen) if trials else update
