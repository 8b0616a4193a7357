"""Every setting, declared once: its values, and the models that it applies to. `defaults.py` fills in the rest."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from voronoid.allowed import FLAG, FRACTION, GRID, NAMES, Allowed, number, one_of, whole
from voronoid.limits import MAX_DIM, MAX_NEURONS, MAX_PENDING, MAX_PENDING_BYTES

RULES = {
    "kohonen": ("subtractive", "additive"),
    "som": (),
    "lvq": ("adaptive", "lvq1", "olvq1", "lvq2.1", "lvq3", "glvq"),
}
"""By kind. The default comes first."""


class Scope(NamedTuple):
    """A setting applies only where another has one of some values."""

    setting: str
    values: tuple[str, ...]


_MAPS = Scope("kind", ("som",))


def _setting(allowed: Allowed, scope: Scope | None = None) -> Any:
    return field(default=None, metadata={"allowed": allowed, "scope": scope})


@dataclass(frozen=True, repr=False)
class Settings:
    """A model's settings, with the defaults filled in and None where one does not apply.

    `docs/settings.md` explains each one.
    """

    kind: str = _setting(one_of(*RULES))
    dim: int = _setting(whole(1, MAX_DIM))
    feature_names: tuple[str, ...] | None = _setting(NAMES)
    allow_missing: bool = _setting(FLAG)
    metric: str = _setting(one_of("euclidean", "cosine"))
    scale: str = _setting(one_of("standard", "none"))
    rule: str | None = _setting(one_of(*RULES["kohonen"], *RULES["lvq"]), Scope("kind", ("kohonen", "lvq")))
    start: str = _setting(one_of("samples", "random", "pca", "weights"))
    neurons: int | None = _setting(whole(1, MAX_NEURONS))
    max_neurons: int = _setting(whole(1, MAX_NEURONS))
    learning_rate: float = _setting(FRACTION)
    min_learning_rate: float = _setting(FRACTION)
    update_every: int | None = _setting(whole(1, 10**9), Scope("kind", ("kohonen", "som")))
    upkeep: bool | None = _setting(FLAG, Scope("kind", ("kohonen",)))
    grid: tuple[int, int] | None = _setting(GRID, _MAPS)
    topology: str | None = _setting(one_of("rectangular", "hexagonal"), _MAPS)
    toroidal: bool | None = _setting(FLAG, _MAPS)
    neighbourhood: str | None = _setting(one_of("gaussian", "bubble"), _MAPS)
    radius: float | None = _setting(number(0, MAX_NEURONS), _MAPS)
    min_radius: float | None = _setting(number(0, MAX_NEURONS), _MAPS)
    half_life: int | None = _setting(whole(1, 10**9), _MAPS)
    window: float | None = _setting(FRACTION, Scope("rule", ("lvq2.1", "lvq3")))
    epsilon: float | None = _setting(FRACTION, Scope("rule", ("lvq3",)))
    learn_relevance: bool | None = _setting(FLAG, Scope("rule", ("adaptive",)))
    max_pending: int = _setting(whole(0, MAX_PENDING))
    max_pending_bytes: int = _setting(whole(0, MAX_PENDING_BYTES))
    flag_rate: float = _setting(number(0.0001, 0.5))
    growth: str = _setting(one_of("review", "auto"))
    learn_novel: bool = _setting(FLAG)
    baseline_size: int = _setting(whole(20, 10_000_000))
    drift_window: int = _setting(whole(10, 1_000_000))
    seed: int = _setting(whole(0, 2**63 - 1))

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return f"Settings({', '.join(shown)})"

    @property
    def cosine(self) -> bool:
        return self.metric == "cosine"

    def feature(self, column: int) -> str | int:
        """What reports call a feature: its name, or else its column."""
        return self.feature_names[column] if self.feature_names else column


ALLOWED: dict[str, Allowed] = {setting.name: setting.metadata["allowed"] for setting in fields(Settings)}
SCOPES: dict[str, Scope] = {s.name: s.metadata["scope"] for s in fields(Settings) if s.metadata["scope"]}
