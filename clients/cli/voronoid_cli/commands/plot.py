import importlib.util
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from voronoid_cli.commands.evaluate import evaluate_file
from voronoid_cli.exits import fail
from voronoid_cli.flags import ColumnFlags, FormatFlags, ModelFile

Picture = Literal["u-matrix", "hits", "component-planes", "confusion", "relevances"]


def plot(
    picture: Annotated[Picture, Argument(help="The first three are for maps.")],
    *,
    model: ModelFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .png or .svg file to write.")],
    data: Annotated[Path | None, Option(metavar="FILE", help="Labelled rows, for the confusion matrix.")] = None,
    plane: Annotated[
        list[str] | None, Option(metavar="FEATURE", help="Draw only this component plane. May be repeated.")
    ] = None,
    columns: ColumnFlags,
    form: FormatFlags,
) -> None:
    """Draw a model's map, confusion matrix or relevances."""
    if output.suffix.lower() not in (".png", ".svg"):
        raise BadParameter("its name must end in .png or .svg", param_hint="--output")
    if (picture == "confusion") != (data is not None):
        raise BadParameter("the confusion matrix needs it, and no other picture takes it", param_hint="--data")
    if plane and picture != "component-planes":
        raise BadParameter("it applies only to component-planes", param_hint="--plane")
    if importlib.util.find_spec("matplotlib") is None:
        fail("pictures are drawn by matplotlib; run: pip install matplotlib")
    from voronoid import plots
    from voronoid_cli.files.models import open_model
    from voronoid_cli.files.output import open_output

    with open_output(output, model, data, form.labels) as file:
        loaded = open_model(model).load()
        subject = evaluate_file(loaded, data, columns, form) if data else loaded
        numbered = loaded.info().settings.feature_names is None
        chosen = (
            {"features": [int(name) - 1 if numbered and name.isdecimal() else name for name in plane]} if plane else {}
        )
        figure = getattr(plots, picture.replace("-", "_"))(subject, **chosen)
        figure.savefig(file, format=output.suffix[1:].lower())
