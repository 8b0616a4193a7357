"""Labels that are typed as text, for a served model whose labels may be whole numbers."""

from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

if TYPE_CHECKING:
    from voronoid import ModelInfo
    from voronoid.labels import Label
    from voronoid_client import RemoteModel

LabelFlag = Annotated[str | None, Option("--label", metavar="LABEL", help="A whole number if the model's labels are.")]


def served_label_type(model: "RemoteModel", info: "ModelInfo") -> type | None:
    """int or str, or None if it has no label yet.

    Its neurons may all lack a label, so this tries a text label in `evaluate`, which leaves no trace.
    """
    from voronoid import InvalidInput

    if not info.labels:
        return None
    row = [[1.0] * info.settings.dim]
    try:
        model.evaluate(row, ["text"])
    except InvalidInput:
        model.evaluate(row, [0])  # this raises if the label was not the cause
        return int
    return str


def typed_label(model: "RemoteModel", text: str | None) -> "Label | None":
    from voronoid.errors import InvalidInput, quoted
    from voronoid_cli.files.label_text import as_label

    if text is None:
        return None
    if not text.strip():
        raise BadParameter("it is empty", param_hint="--label")
    kind = served_label_type(model, model.info()) or str
    try:
        return as_label(text.strip(), kind)
    except ValueError as error:
        raise InvalidInput(f"the label {quoted(text)} {error}") from None
