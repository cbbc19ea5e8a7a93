"""The bound on computation, which makes every evaluation end."""

from time import process_time

from protest.model.errors import EvaluationError
from protest.model.limits import STEP_SECONDS, STEPS

_STEPS_PER_AUDIT = 16


class Budget:
    """Counts the steps since it was last renewed."""

    __slots__ = ("_started", "steps")

    def __init__(self) -> None:
        self.steps = 0
        self._started = 0.0

    def renew(self) -> None:
        self.steps = 0

    def step(self) -> bool:
        """Count one step. It returns True so that it can stand in a comprehension's `if`."""
        self.steps = steps = self.steps + 1
        if steps % _STEPS_PER_AUDIT:
            return True
        if steps == _STEPS_PER_AUDIT:
            self._started = process_time()
        elif steps > STEPS or process_time() - self._started > STEP_SECONDS:
            raise EvaluationError(
                f"still computing after {steps:,} steps without a wait (the limit is "
                f"{STEPS:,} steps or {STEP_SECONDS:g} s); is this an endless loop?"
            )
        return True
