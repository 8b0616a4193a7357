"""The classic LVQ rules.

LVQ1, OLVQ1, LVQ2.1 and LVQ3: Kohonen, Self-Organizing Maps (3rd edition, 2001), chapter 6.
GLVQ: Sato and Yamada, Generalized Learning Vector Quantization (NIPS 1995).
"""

import numpy as np

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.codebook import NONE
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.layer import LVQ3, Layer, plan_step
from voronoid.kernels.neighbours import nearest_by_label
from voronoid.kernels.search import Nearest

LEASH = 2.0
"""A neuron is not pushed by an input further away than this many spreads, squared distances both.

Where most answers are wrong, pushes outweigh pulls and the plain rules send every neuron off to infinity.
"""


@inline
def push_limit(layer: Layer, spread: float) -> float:
    return LEASH * spread if layer.config[0].from_stream and not layer.config[0].cosine else np.inf


@inline
def plan_pair(layer: Layer, right: int, pull: float, wrong: int, push: float) -> int:
    steps = plan_step(layer, 0, right, pull) if pull > 0 else 0
    return plan_step(layer, steps, wrong, -push) if push > 0 else steps


@inline
def plan_lvq1(layer: Layer, best: Nearest, label: int, limit: float) -> int:
    right = layer.neurons[best.slot].label == label
    return plan_step(layer, 0, best.slot, 1.0 if right else -1.0) if right or best.distance <= limit else 0


@inline
def plan_lvq2(layer: Layer, best: Nearest, label: int, limit: float) -> int:
    """LVQ2.1 and LVQ3. As in LVQ_PAK and R's `class`, the window applies to squared distances."""
    config = layer.config[0]
    if best.second_slot == NONE:
        return 0
    first, second = layer.neurons[best.slot].label == label, layer.neurons[best.second_slot].label == label
    if first and second and config.rule == LVQ3:
        return plan_step(layer, plan_step(layer, 0, best.slot, config.epsilon), best.second_slot, config.epsilon)
    if first == second or not best.distance > config.window_ratio * best.second_distance:
        return 0
    right, wrong = (best.slot, best.second_slot) if first else (best.second_slot, best.slot)
    return plan_pair(layer, right, 1.0, wrong, 1.0 if best.second_distance <= limit else 0.0)


@inline
def _nearest_side(layer: Layer, best: Nearest, points: Doubles, row: int, label: int, same: bool) -> tuple[int, float]:
    if (layer.neurons[best.slot].label == label) == same:
        return best.slot, best.distance
    if best.second_slot == NONE or (layer.neurons[best.second_slot].label == label) == same:
        return best.second_slot, best.second_distance
    return nearest_by_label(layer.book, layer.neurons, points, row, label, same)


@inner
def plan_glvq(layer: Layer, best: Nearest, points: Doubles, row: int, label: int, limit: float) -> int:
    """Descend on (d+ - d-) / (d+ + d-). The gradient is multiplied by (d+ + d-) / 4, which frees it of units."""
    right, near = _nearest_side(layer, best, points, row, label, True)
    wrong, far = _nearest_side(layer, best, points, row, label, False)
    if right == NONE or near + far == 0:
        return 0
    if wrong == NONE:
        return plan_step(layer, 0, right, 1.0)
    return plan_pair(layer, right, far / (near + far), wrong, near / (near + far) if far <= limit else 0.0)
