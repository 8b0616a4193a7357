"""Model files: .npz with the whole state, or .cod with the neurons alone."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np

import voronoid
from voronoid.defaults import resolve, stored_settings
from voronoid.errors import InvalidInput
from voronoid.results import ModelInfo
from voronoid.settings import Settings
from voronoid_cli.files.source import ending, is_gzipped, is_standard

if TYPE_CHECKING:
    from voronoid import Model
    from voronoid_client import RemoteModel


class ModelSource(NamedTuple):
    """The settings come at once, so that data can be read while `load` waits for the kernels."""

    settings: Settings
    load: Callable[[], Model]


def open_model(path: Path, changes: dict[str, Any] | None = None) -> ModelSource:
    """Only a .cod file's settings can be changed."""
    if ending(path) == "cod":
        return _open_codebook(path, changes or {})
    if changes:
        flag = "--" + next(iter(changes)).replace("_", "-")
        raise InvalidInput(f"{flag} cannot be changed in {path}; only a new model or a .cod file takes settings")
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            settings = stored_settings(json.loads(arrays["header"].tobytes())["settings"])
    except Exception:  # loading it in full names the cause
        settings = voronoid.Model.load(path).info().settings
    return ModelSource(settings, lambda: voronoid.Model.load(path))


def codebook_keywords(path: Path, changes: dict[str, Any]) -> dict[str, Any]:
    """For `Model`, with the kind among them."""
    from voronoid_cli.files.codebook import read_codebook

    keywords = read_codebook(path) | changes
    if keywords["kind"] == "lvq":
        keywords.setdefault("rule", "olvq1")  # as in LVQ_PAK, the nearest neuron alone gives the label
    return keywords


def _open_codebook(path: Path, changes: dict[str, Any]) -> ModelSource:
    keywords = codebook_keywords(path, changes)
    kind = keywords.pop("kind")
    try:
        return ModelSource(resolve(kind, keywords)[0], lambda: voronoid.Model(kind, **keywords))
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None


def check_model_path(path: Path) -> None:
    if ending(path) != "cod" and (ending(path) != "npz" or is_gzipped(path) or is_standard(path)):
        raise InvalidInput(f"{path}: a model is written to a .npz or .cod file")


def write_model(file: BinaryIO, path: Path, model: Model | RemoteModel) -> None:
    if ending(path) == "cod":
        from voronoid_cli.files.codebook import write_codebook

        write_codebook(file, model.info().settings, model.neurons())
    else:
        model.save(file)


def label_type(info: ModelInfo) -> type | None:
    """int or str, as a model's labels are, or None if it has none yet."""
    return {"text": str, "number": int, None: None}[info.label_type]
