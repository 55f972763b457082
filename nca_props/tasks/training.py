"""The training loop that every task shares. A task supplies a `Trainee`, and `train` does the rest.

For the checkpoint model.safetensors, a run writes model.toml, snapshots such as model-001000.safetensors with their
cards, and model.resume while it is under way. Starting the same run again carries on from that file.
"""

import json
import math
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import tomlkit
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from torch import Tensor

from nca_props.model.arrays import Tensors
from nca_props.model.card import card_path
from nca_props.records.condition import derive_rng
from nca_props.records.errors import InputError
from nca_props.records.writing import write_files

RESUME_FORMAT = "1"
SECONDS_BETWEEN_SAVES = 30
SCHEDULE = ((0.7, 0.075), (0.35, 0.25), (0.0, 1.0))
"""From this share of the updates on, this share of the learning rate."""
PATIENCE = 50
"""Updates in a row without any gradient. By then Adam's momentum, which alone could revive the model, is spent."""

Watcher: TypeAlias = Callable[[int, float], None]
"""Called with the number of updates made and the last loss."""


class TrainingFailed(RuntimeError):
    """The model died or diverged."""


class Trainee(Protocol):
    @property
    def parameters(self) -> Mapping[str, Tensor]:
        """The tensors to train, by name."""

    def backward(self, update: int, generator: np.random.Generator) -> float:
        """Add one batch's gradients to each parameter's `grad`, and return its loss. All chance is `generator`'s."""

    def checkpoint(self) -> tuple[Tensors, dict[str, Any]]:
        """The arrays and the card's fields, as they stand."""

    def memory(self) -> Tensors:
        """All besides the parameters that later updates depend on, such as a pool."""

    def recall(self, memory: Tensors) -> None:
        """The inverse of `memory`."""


@dataclass(frozen=True)
class Run:
    out: Path
    updates: int
    rng: int = 0
    learning_rate: float = 2e-3
    snapshots: int = 4
    """How many checkpoints to write, evenly spaced. The last is `out` itself."""
    command: str = ""
    """Noted at the top of each card."""

    @property
    def resume(self) -> Path:
        return self.out.with_suffix(".resume")

    def rate(self, update: int) -> float:
        return self.learning_rate * next(share for start, share in SCHEDULE if update >= start * self.updates)

    def snapshot(self, done: int) -> Path | None:
        """Where the model goes after this many updates, if anywhere."""
        if done == self.updates:
            return self.out
        due = done * self.snapshots // self.updates > (done - 1) * self.snapshots // self.updates
        return self.out.with_stem(f"{self.out.stem}-{done:06}") if due else None

    def refuse_overwriting(self) -> None:
        if self.out.suffix != ".safetensors":
            raise InputError(f"{self.out} does not end in .safetensors, the format that training writes.")
        taken = [self.out] if self.out.exists() else []
        if not self.resume.exists():
            ours = re.compile(re.escape(self.out.stem) + r"(-\d{6,})?\.(safetensors|toml)")
            taken += sorted(path for path in self.out.parent.glob("*") if ours.fullmatch(path.name))
        _refuse_existing(taken)


def train(trainee: Trainee, run: Run, recipe: Mapping[str, Any], watch: Watcher = lambda done, loss: None) -> None:
    """Adam on unit-norm gradients. `recipe` is all else that decides the result, as JSON: it tells runs apart."""
    run.refuse_overwriting()
    identity = json.dumps({"updates": run.updates, "rng": run.rng, "learning_rate": run.learning_rate, **recipe})
    optimizer = torch.optim.Adam(trainee.parameters.values())
    if run.resume.exists():
        start, idle = _restore(trainee, optimizer, run.resume, identity)
    else:
        start = idle = 0
        _keep(trainee, optimizer, run.resume, identity, start, idle)
    # A snapshot is written only once the resume file has reached it, so any later file is someone else's.
    later = [path for done in range(start + 1, run.updates + 1) if (path := run.snapshot(done))]
    _refuse_existing([file for path in later for file in (card_path(path), path)])
    if start and (path := run.snapshot(start)) and not path.exists():
        write_checkpoint(path, *trainee.checkpoint(), start, run.command)
    saved = time.monotonic()
    for update in range(start, run.updates):
        optimizer.zero_grad()
        loss = trainee.backward(update, np.random.default_rng(derive_rng(run.rng, "update", update)))
        norms = _normalise(trainee.parameters)
        idle, done = 0 if norms else idle + 1, update + 1
        if not math.isfinite(loss + norms):
            cause = f"Training diverged at update {done:,}: the state or its gradient is not finite."
            raise _failure(run, cause, learned=update > 0)
        if idle >= PATIENCE or (idle and done == run.updates):
            raise _failure(run, f"The pattern died at update {done - idle + 1:,}, which leaves nothing to learn from.")
        optimizer.param_groups[0]["lr"] = run.rate(update)
        optimizer.step()
        path = run.snapshot(done)
        if path or time.monotonic() - saved >= SECONDS_BETWEEN_SAVES:
            _keep(trainee, optimizer, run.resume, identity, done, idle)
            saved = time.monotonic()
        if path:
            write_checkpoint(path, *trainee.checkpoint(), done, run.command)
        watch(done, loss)
    run.resume.unlink(missing_ok=True)


def write_checkpoint(path: Path, tensors: Tensors, card: Mapping[str, Any], done: int, command: str) -> None:
    """The card goes first, so that no checkpoint is ever seen without it."""
    heading = f"# {' '.join(command.split())}\n" if command else ""
    weights = save({name: np.ascontiguousarray(array) for name, array in tensors.items()})
    files = {card_path(path): (heading + tomlkit.dumps({**card, "training_step": done})).encode(), path: weights}
    _refuse_existing([file for file in files if not (file.is_file() and file.read_bytes() == files[file])])
    write_files(files)


def _refuse_existing(paths: list[Path]) -> None:
    if taken := next((path for path in paths if path.exists()), None):
        raise InputError(f"{taken} exists, and training never overwrites. Move it and repeat, or choose another --out.")


def _normalise(parameters: Mapping[str, Tensor]) -> float:
    """Scale each gradient to unit norm. Returns the sum of their norms."""
    total = 0.0
    for parameter in parameters.values():
        if parameter.grad is None:
            parameter.grad = torch.zeros_like(parameter)
        norm = float(parameter.grad.double().norm())
        parameter.grad /= norm + 1e-30
        total += norm
    return total


def _failure(run: Run, cause: str, learned: bool = True) -> TrainingFailed:
    # Resuming would only fail again.
    run.resume.unlink()
    if not learned:
        return TrainingFailed(f"{cause} Nothing had changed yet, so it cannot start from these weights.")
    return TrainingFailed(f"{cause} Try a lower --learning-rate than {run.learning_rate:g}, or another --rng.")


def _keep(trainee: Trainee, optimizer: torch.optim.Adam, path: Path, identity: str, done: int, idle: int) -> None:
    arrays = {f"memory/{name}": array for name, array in trainee.memory().items()}
    for name, parameter in trainee.parameters.items():
        for part, tensor in {"value": parameter, **optimizer.state.get(parameter, {})}.items():
            arrays[f"{part}/{name}"] = tensor.detach().cpu().numpy()
    metadata = {"format": RESUME_FORMAT, "run": identity, "done": str(done), "idle": str(idle)}
    write_files({path: save({name: np.asarray(array, order="C") for name, array in arrays.items()}, metadata)})


def _restore(trainee: Trainee, optimizer: torch.optim.Adam, path: Path, identity: str) -> tuple[int, int]:
    way_out = "Delete it to start afresh, or choose another --out."
    parts: dict[str, Tensors] = {}
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            for key in file.keys():  # noqa: SIM118  # not a mapping
                part, _, name = key.partition("/")
                parts.setdefault(part, {})[name] = file.get_tensor(key)
    except (SafetensorError, OSError):
        raise InputError(f"{path} is damaged. {way_out}") from None
    if metadata.get("format") != RESUME_FORMAT:
        raise InputError(f"{path} is not in a format that this version resumes. {way_out}")
    if metadata["run"] != identity:
        old, new = json.loads(metadata["run"]), json.loads(identity)
        changed = ", ".join(key for key in old | new if old.get(key) != new.get(key))
        raise InputError(f"{path} is from a run that differs in: {changed}. Repeat that run's command. {way_out}")
    trainee.recall(parts.pop("memory", {}))
    values, moments = parts.pop("value"), {}
    for index, (name, parameter) in enumerate(trainee.parameters.items()):
        parameter.detach().copy_(torch.tensor(values[name]))
        if parts:
            moments[index] = {part: torch.tensor(arrays[name]) for part, arrays in parts.items()}
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    return int(metadata["done"]), int(metadata["idle"])
