"""What the benchmarks of maps share."""

from benchmarks.harness import Shape, Vectors
from voronoid import Model


def errors(shape: Shape, weights: Vectors, x: Vectors) -> tuple[float, float]:
    """Quantization and topographic error, worked out in one way for every side."""
    evaluation = Model("som", grid=shape.grid, weights=weights).evaluate(x)
    return evaluation.mean_error, evaluation.topographic_error
