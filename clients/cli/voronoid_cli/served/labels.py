"""Labels that are typed as text, for a served model whose labels may be whole numbers."""

from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

if TYPE_CHECKING:
    from voronoid.labels import Label
    from voronoid_client import RemoteModel

LabelFlag = Annotated[str | None, Option("--label", metavar="LABEL", help="A whole number if the model's labels are.")]


def typed_label(model: RemoteModel, text: str | None) -> Label | None:
    from voronoid.errors import InvalidInput, quoted
    from voronoid_cli.files.label_text import as_label
    from voronoid_cli.files.models import label_type

    if text is None:
        return None
    if not text.strip():
        raise BadParameter("it is empty", param_hint="--label")
    kind = label_type(model.info()) or str
    try:
        return as_label(text.strip(), kind)
    except ValueError as error:
        raise InvalidInput(f"the label {quoted(text)} {error}") from None
