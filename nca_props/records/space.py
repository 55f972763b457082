"""All the axes of one model: the conditions that can be asked for."""

from collections.abc import Callable, Collection, Iterable, Mapping

from nca_props.records.axis import Axis, Ray
from nca_props.records.condition import Condition
from nca_props.records.domain import Value
from nca_props.records.errors import InputError, suggestion
from nca_props.records.finding import Setting


class Space:
    """`tidy` sees every axis's value. It refuses those that don't go together, and resets those that have no effect."""

    def __init__(self, axes: Iterable[Axis], tidy: Callable[[dict[str, Value]], dict[str, Value]] = dict) -> None:
        self.axes: dict[str, Axis] = {}
        for axis in axes:
            if self.axes.setdefault(axis.key, axis) is not axis:
                raise InputError(f"There are two axes called {axis.key}. Give yours another key.")
        self._tidy = tidy

    @property
    def rays(self) -> list[Ray]:
        return [ray for axis in self.axes.values() for ray in axis.rays]

    def axis(self, key: str) -> Axis:
        if key not in self.axes:
            raise InputError(f"{key} is not an axis. {suggestion(key, self.axes)}")
        return self.axes[key]

    def condition(self, settings: Mapping[str, object]) -> Condition:
        """Read and check settings, given as text or as Python values."""
        parsed = {key: self.axis(key).parse(given) for key, given in settings.items()}
        values = self._tidy(self.values(parsed))
        return Condition({key: value for key, value in values.items() if value != self.axes[key].origin})

    def require_effect(self, keys: Collection[str]) -> None:
        """A key that a user gave must not be ignored."""
        for key in keys:
            if (needs := self.axis(key).needs) and not set(needs) & set(keys):
                raise InputError(f"{key} needs a {needs[0]}, and does nothing without one.")

    def values(self, condition: Mapping[str, Value]) -> dict[str, Value]:
        """Every axis's value, shifted or not."""
        return {key: condition.get(key, axis.origin) for key, axis in self.axes.items()}

    def fixed_because(self, keys: Iterable[str]) -> str:
        """Why the model cannot be run with these axes shifted, or nothing if it can."""
        return next((reason for key in keys if (reason := self.axis(key).fixed_because)), "")

    def setting(self, condition: Condition) -> Setting:
        """The condition as reports state it."""
        held_out, unknown = [], []
        for key, value in self.values(condition).items():
            axis = self.axes[key]
            # An axis that is off, such as no wound at all, is in every training distribution.
            if not axis.labelled or (key not in condition and not value):
                continue
            if axis.trained is None:
                unknown += [key] if key in condition else []
            elif not axis.within(value, axis.trained):
                held_out.append(key)
        settings = {key: self.axes[key].domain.show(value) for key, value in condition.items()}
        return Setting(settings=settings, held_out=held_out, unknown=unknown)
