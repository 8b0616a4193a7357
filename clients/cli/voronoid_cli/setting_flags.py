"""A flag for each model setting. A test holds them to `voronoid.settings`, whose import would slow down --help."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import BadParameter, Option

Kind = Literal["kohonen", "som", "lvq"]
Rule = Literal["subtractive", "additive", "adaptive", "lvq1", "olvq1", "lvq2.1", "lvq3", "glvq"]


def _whole(meaning: str) -> Any:
    return Option(metavar="N", help=meaning)


def _number(meaning: str) -> Any:
    return Option(metavar="X", help=meaning)


@dataclass(frozen=True)
class SettingFlags:
    """None is not given. `dim` and `feature_names` come from the data."""

    kind: Annotated[Kind | None, Option(help="A Kohonen layer, a self-organizing map or a classifier.")] = None
    allow_missing: Annotated[bool | None, Option(help="Take empty cells and NA as missing values.")] = None
    metric: Annotated[Literal["euclidean", "cosine"] | None, Option(help="Cosine suits embeddings.")] = None
    scale: Annotated[Literal["standard", "none"] | None, Option(help="Whether features are standardised.")] = None
    rule: Annotated[Rule | None, Option(help="The first two are for kohonen, and the others for lvq.")] = None
    start: Annotated[Literal["samples", "random", "pca"] | None, Option(help="Where neurons begin.")] = None
    neurons: Annotated[int | None, _whole("How many to start with.")] = None
    max_neurons: Annotated[int | None, _whole("The most that the model may grow to.")] = None
    learning_rate: Annotated[float | None, _number("The first rate. Given alone, it is constant.")] = None
    min_learning_rate: Annotated[float | None, _number("The floor of the rate.")] = None
    update_every: Annotated[int | None, _whole("Apply the mean correction every so many vectors.")] = None
    upkeep: Annotated[bool | None, Option(help="Kohonen: conscience, reseeding and merging.")] = None
    grid: Annotated[str | None, Option(metavar="ROWSxCOLUMNS", help="The shape of a map, such as 8x12.")] = None
    topology: Annotated[Literal["rectangular", "hexagonal"] | None, Option(help="Of a map's grid.")] = None
    toroidal: Annotated[bool | None, Option(help="Whether a map's opposite edges meet.")] = None
    neighbourhood: Annotated[Literal["gaussian", "bubble"] | None, Option(help="Of a map's winner.")] = None
    radius: Annotated[float | None, _number("A map's first radius. Given alone, it is constant.")] = None
    min_radius: Annotated[float | None, _number("The floor of the radius.")] = None
    half_life: Annotated[int | None, _whole("Rows in which a map's rate and radius fall halfway.")] = None
    window: Annotated[float | None, _number("LVQ2.1 and LVQ3: the band around a border that moves neurons.")] = None
    epsilon: Annotated[float | None, _number("LVQ3: the share of the rate for two right neurons.")] = None
    learn_relevance: Annotated[bool | None, Option(help="Adaptive rule: learn which features matter.")] = None
    max_pending: Annotated[int | None, _whole("The most rows that wait for feedback.")] = None
    max_pending_bytes: Annotated[int | None, _whole("The most memory that those rows take.")] = None
    flag_rate: Annotated[float | None, _number("The share of ordinary traffic that is flagged.")] = None
    growth: Annotated[Literal["review", "auto"] | None, Option(help="Whether candidates wait for review.")] = None
    learn_novel: Annotated[bool | None, Option(help="Whether a flagged row with no label moves neurons.")] = None
    baseline_size: Annotated[int | None, _whole("Vectors in the drift reference.")] = None
    drift_window: Annotated[int | None, _whole("Vectors in the window of the drift test.")] = None
    seed: Annotated[int | None, _whole("Decides a random start and the order of epochs.")] = None

    def require_kind(self) -> None:
        if self.kind is None:
            raise BadParameter("give lvq to classify, kohonen to cluster, or som for a map", param_hint="--kind")

    def given(self) -> dict[str, Any]:
        """As keywords for `Model`."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.grid is not None:
            if not (shape := re.fullmatch(r"([0-9]{1,9})[xX,]([0-9]{1,9})", self.grid)):
                raise BadParameter("give rows and columns, such as 8x12", param_hint="--grid")
            given["grid"] = tuple(map(int, shape.groups()))
        return given
