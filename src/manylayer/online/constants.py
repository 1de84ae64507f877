"""The constants of the stream-to-layers algorithm, with the paper's values."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Literal, TypeAlias

from manylayer.bounds import linear_examples, threshold_examples
from manylayer.errors import InputError

Pruning: TypeAlias = Literal["single", "randomized"] | None

NEVER = 2**62
"""A count that no stream reaches."""


@dataclass(frozen=True, slots=True)
class Constants:
    """STL's constants, each of which `manylayer.StreamToLayers` describes."""

    pruning: Pruning = "single"
    threshold_step: float = 0.01
    linear_step: float = 0.1
    cap_step: bool = True
    initial_weight: float = 0.05
    streak_factor: float = 1000
    tolerance: float = 0.5
    threshold_c: float = 0.8
    threshold_epsilon: float = 0.01
    linear_c: float = 128
    linear_epsilon: float = 0.1
    delta: float = 0.01

    def __post_init__(self) -> None:
        if self.pruning not in ("single", "randomized", None):
            raise InputError(
                f"The value of pruning must be 'single', 'randomized' or None, "
                f"not {self.pruning!r}."
            )
        for name in (field.name for field in fields(self) if field.type is float):
            value = getattr(self, name)
            most = 1 if name.endswith(("epsilon", "delta")) else math.inf
            if not (isinstance(value, Real) and 0 < float(value) < most):
                limits = "between 0 and 1" if most == 1 else "above 0"
                raise InputError(f"The value of {name} must be a number {limits}, not {value!r}.")

    def needed(self, weights: int) -> int:
        """How many right answers running make a unit learned."""
        return min(math.ceil(self.streak_factor * max(weights, 1)), NEVER)

    def patience(self, weights: int, is_linear: bool) -> int:
        """How many examples without a long enough streak make a unit unlearnable."""
        if is_linear:
            examples = linear_examples(weights, self.linear_epsilon, self.delta, self.linear_c)
        else:
            examples = threshold_examples(
                weights, self.threshold_epsilon, self.delta, self.threshold_c
            )
        return min(examples, NEVER)
