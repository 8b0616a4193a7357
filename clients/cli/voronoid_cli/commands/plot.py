import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from voronoid_cli.commands.evaluate import evaluate_file
from voronoid_cli.exits import fail
from voronoid_cli.flags import ColumnFlags, FormatFlags, ModelFile
from voronoid_cli.terminal import listed

if TYPE_CHECKING:
    from voronoid import Settings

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
        subject = evaluate_file(loaded, data, columns, form, needs_labels=True) if data else loaded
        chosen = {"features": [_feature(choice, loaded.info().settings) for choice in plane]} if plane else {}
        figure = getattr(plots, picture.replace("-", "_"))(subject, **chosen)
        figure.savefig(file, format=output.suffix[1:].lower())


def _feature(choice: str, settings: Settings) -> int:
    """By name or by number from 1, as a column is chosen."""
    from voronoid.errors import InvalidInput, quoted
    from voronoid_cli.files.names import name_key

    names = settings.feature_names or ()
    if choice in names:
        return names.index(choice)
    if len(alike := [at for at, name in enumerate(names) if name_key(name) == name_key(choice)]) == 1:
        return alike[0]
    if choice in (numbers := [str(at + 1) for at in range(settings.dim)]):
        return numbers.index(choice)
    known = listed(list(map(quoted, names)) or numbers)
    raise InvalidInput(f"the model has no feature {quoted(choice)} (given as --plane); it has {known}")
