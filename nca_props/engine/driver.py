"""Running many trials through one back end, a batch at a time."""

from collections.abc import Generator, Iterable
from itertools import islice
from typing import TypeVar

from nca_props.engine.rollout import Advance, Engine, Rollout

T = TypeVar("T")


def drive(engine: Engine, trials: Iterable[Generator[Rollout, Advance, T]]) -> list[T]:
    """Each trial yields rollouts and is sent their results. Only one batch of trials is under way at a time."""
    results: list[T] = []
    waiting = iter(trials)
    while batch := list(islice(waiting, engine.batch)):
        finished: dict[int, T] = {}
        answers: dict[int, Advance | None] = dict.fromkeys(range(len(batch)))
        while answers:
            requests = {}
            for index, answer in answers.items():
                try:
                    requests[index] = next(batch[index]) if answer is None else batch[index].send(answer)
                except StopIteration as stop:
                    finished[index] = stop.value
            answers = dict(zip(requests, engine.advance(list(requests.values())), strict=True))
        results += [finished[index] for index in range(len(batch))]
    return results
