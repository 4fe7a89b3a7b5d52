"""The loop that all of ``minimize``'s methods share."""

from __future__ import annotations

from dataclasses import dataclass, field

from numeric.solvers.judgement import Judge
from numeric.solvers.methods import Method, State
from numeric.solvers.outcome import HUGE, Array, Ending, Status
from numeric.solvers.progress import Progress
from numeric.solvers.region import Confined


@dataclass
class Descent:
    """A method with its stopping rules, and the record of where it has been.

    Attributes:
        newton: Whether the method has the Hessian anyway, so that each point can be judged.
        safeguarded: Whether it may leave a saddle by a probe, or must report it.
        attained: As for ``Judge``.
        joined: As for ``Judge``.
    """

    method: Method
    max_steps: int
    tolerance: float
    newton: bool
    safeguarded: bool
    attained: bool
    joined: bool
    progress: Progress
    visits: list[tuple[int, Array, float, float]] = field(default_factory=list)

    def run(self, function: Confined, start: Array) -> Ending:
        """Descend from ``start``."""
        before = self.visits[-1][0] if self.visits else 0
        state = first = State(function, start)
        judge = Judge(first, self.tolerance, self.attained, self.joined)
        judged = float("inf")

        def record() -> None:
            self.visits.append((before + state.steps, state.point, state.value, state.norm))
            self.progress.advance(state.value)

        def ending(status: Status, reason: str) -> Ending:
            return Ending(state.point, state.value, status, reason, state.steps)

        record()
        while state.defined:
            if state.value < -HUGE * max(1, abs(first.value)):
                return ending(Status.UNBOUNDED, "there is no minimum: the objective falls for ever")
            if state.value > HUGE * max(1, abs(first.value)):
                break
            spent = state.steps >= self.max_steps
            near = False
            if self.tolerance and (self.newton or spent or state.norm <= judged / 4):
                judged, near = state.norm, judge.near(state, quickly=self.newton and not spent)
            following = None if near or spent else self.method(state)
            if following is None and not (near or spent):
                # Asked again with no progress, the judge allows for rounding error.
                near = any(judge.near(state, quickly=False) for _ in range(2))
                if not near:
                    return ending(
                        Status.STALLED, "no step along the direction lowers the objective"
                    )
            if near:
                finding = judge.examine(state)
                if not isinstance(finding, State):
                    if finding[0] and self.newton and self.safeguarded and state.newton.any():
                        last = state.moved(state.newton)
                        if last.defined and last.norm < state.norm and not spent:
                            state = last
                            record()
                    return ending(*finding)
                if not self.safeguarded:
                    reason = "the gradient vanishes, but there are lower points next to this one"
                    return ending(Status.NOT_A_MINIMUM, reason)
                following, judged = finding, float("inf")
            if spent and state.value > first.value and not self.safeguarded:
                break
            if spent or following is None:
                return ending(Status.STEP_LIMIT, f"{self.max_steps} steps were not enough")
            if not following.defined:
                reason = f"step {following.steps} left the objective's domain, or overflowed"
                return ending(Status.DIVERGED, f"{reason}: use a smaller rate, or none")
            state = following
            record()
        if not state.defined:
            return ending(Status.DIVERGED, "the objective or its gradient is not finite")
        reason = f"the objective rose from {first.value:.6g} to {state.value:.6g}"
        return ending(Status.DIVERGED, f"{reason}: use a smaller rate, or none")
