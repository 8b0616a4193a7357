"""The models that are timed beside peers of a fixed size."""

from typing import Any

RULES = {"subtractive": "kohonen", "olvq1": "lvq", "adaptive": "lvq"}  # with the kind of each


def sized(rule: str, neurons: int, dim: int) -> dict[str, Any]:
    """Settings that start at this size and stay there. The adaptive rule would otherwise choose its own."""
    return {"rule": rule, "dim": dim, "neurons": neurons, "max_neurons": neurons}


def title(rule: str) -> str:
    return f"{RULES[rule]}, {rule}"
