"""The models that are timed beside peers of a fixed size."""

from collections.abc import Iterator
from typing import Any

from benchmarks.harness import Batch, Shape

RULES = {"subtractive": "kohonen", "olvq1": "lvq", "adaptive": "lvq"}  # with the kind of each


def sized(rule: str, shape: Shape) -> dict[str, Any]:
    """Settings that start at this size and stay there. The adaptive rule would otherwise choose its own."""
    return {"kind": RULES[rule], "rule": rule, "dim": shape.dim, "neurons": shape.neurons, "max_neurons": shape.neurons}


def title(rule: str) -> str:
    return f"{RULES[rule]}, {rule}"


def for_rule(rule: str, batch: Batch) -> tuple:
    """The arguments of `learn`: a Kohonen layer, like its peer, gets no labels."""
    return batch if RULES[rule] == "lvq" else (batch[0], None)


def settle(models: dict[Any, str], batches: Iterator[Batch]) -> None:
    """Teach models, given with their rules, until every further row is fully monitored."""
    while not all(model.drift().ready for model in models):
        batch = next(batches)
        for model, rule in models.items():
            model.learn(*for_rule(rule, batch))
