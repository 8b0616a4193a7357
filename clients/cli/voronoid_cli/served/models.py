"""`voronoid models`"""

import itertools
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from voronoid_cli.commands.evaluate import evaluate_file
from voronoid_cli.flags import ColumnFlags, DataFile, FormatFlags, Json
from voronoid_cli.served.access import Name, ServerFlags, Yes
from voronoid_cli.setting_flags import SettingFlags
from voronoid_cli.terminal import counted, say


def list_(*, as_json: Json = False, server: ServerFlags) -> None:
    """List the models that are served."""
    from voronoid_cli.served.reports import print_models

    with server.connect() as client:
        print_models(client.models(), client.damaged(), as_json)


def create(
    name: Name,
    *,
    like: Annotated[Path | None, Option(metavar="FILE", help="Take the features from this file's first rows.")] = None,
    dim: Annotated[int | None, Option(metavar="N", help="How many features, if they have no names.")] = None,
    codebook: Annotated[Path | None, Option(metavar="FILE", help="Start from the neurons of a .cod file.")] = None,
    settings: SettingFlags,
    columns: ColumnFlags,
    form: FormatFlags,
    server: ServerFlags,
) -> None:
    """Make a model that learns from what is sent to it.

    Say what its features are with one of --like, --dim, --codebook, or --feature for each name.
    """
    if sum(source is not None for source in (like or columns.feature, dim, codebook)) != 1:
        raise BadParameter("give exactly one of --like, --dim, --codebook, or --feature for each name")
    if not like and (columns.label_column or columns.ignore or form != FormatFlags()):
        raise BadParameter("flags for columns and formats apply only to the file of --like")
    if not codebook:
        settings.require_kind()
    given = settings.given()

    from voronoid_cli.files.models import codebook_keywords

    if codebook:
        given = codebook_keywords(codebook, given)
    else:
        given |= _features_of(like, columns, form) if like else {"dim": dim, "feature_names": columns.feature}
    with server.connect() as client:
        made = client.create(name, **given).info().settings
    say(f"{name}: created, {made.kind} with {counted(made.dim, 'feature')}")


def _features_of(file: Path, columns: ColumnFlags, form: FormatFlags) -> dict[str, Any]:
    from voronoid_cli.files.data_set import gather
    from voronoid_cli.files.reader import open_reader

    with open_reader(file, columns, form) as reader:
        first = itertools.islice(reader.start(allow_missing=True, progress=False), 1)
        data = gather(reader, first, features_chosen=bool(columns.feature))
    return {"dim": data.x.shape[1], "feature_names": data.feature_names}


def show(name: Name, *, as_json: Json = False, server: ServerFlags) -> None:
    """Show a model's counts, settings, labels and relevances."""
    from voronoid_cli.reports import print_model

    with server.model(name) as model:
        print_model(model.info(), model.neurons(), as_json)


def delete(name: Name, *, yes: Yes = False, server: ServerFlags) -> None:
    """Delete a model and its snapshots."""
    server.confirm(f"delete the model {name!r} and its snapshots", yes)
    with server.connect() as client:
        client.delete(name)
    say(f"{name}: deleted")


def upload(
    name: Name,
    file: Annotated[Path, Argument(metavar="FILE", help="A .npz model, or - for standard input.")],
    *,
    replace: Annotated[bool, Option("--replace", help="Take the place of any model of that name.")] = False,
    yes: Yes = False,
    server: ServerFlags,
) -> None:
    """Serve a model file."""
    from voronoid_cli.files.source import ending, is_standard

    if ending(file) == "cod":
        raise BadParameter("to serve a .cod file, give it to `models create` as --codebook", param_hint="FILE")
    if replace:
        server.confirm(f"replace any model named {name!r}", yes)
    with server.connect() as client:
        from voronoid_client import InvalidInput, ModelExists

        try:
            info = client.upload(name, sys.stdin.buffer if is_standard(file) else file, replace=replace).info()
        except ModelExists as error:
            raise ModelExists(f"{error}; choose another name, or give --replace") from None
        except InvalidInput as error:
            raise InvalidInput(f"{file} was not uploaded: {error}") from None
    sizes = f"{counted(info.settings.dim, 'feature')} and {counted(info.neurons, 'neuron')}"
    say(f"{name}: served at {server.server}, with {sizes}")


def download(
    name: Name,
    file: Annotated[Path, Argument(metavar="FILE", help="A .npz or .cod file to write, or - for standard output.")],
    *,
    server: ServerFlags,
) -> None:
    """Save a model, with all that it has acknowledged."""
    from voronoid_cli.files.models import check_model_path, write_model
    from voronoid_cli.files.output import open_output
    from voronoid_cli.files.source import is_standard

    if not is_standard(file):
        check_model_path(file)
    elif sys.stdout.isatty():
        raise BadParameter("a model is not text, so it is not written to a terminal", param_hint="FILE")
    with server.model(name) as model, open_output(file) as target:
        write_model(target, file, model)


def freeze(name: Name, *, server: ServerFlags) -> None:
    """Stop a model's learning. It still answers and monitors."""
    with server.model(name) as model:
        model.freeze()
    say(f"{name}: frozen")


def unfreeze(name: Name, *, server: ServerFlags) -> None:
    """Let a model learn again."""
    with server.model(name) as model:
        model.unfreeze()
    say(f"{name}: learning again")


def evaluate(
    name: Name, file: DataFile, *, as_json: Json = False, columns: ColumnFlags, form: FormatFlags, server: ServerFlags
) -> None:
    """Score a model on a file. This leaves no trace in it."""
    from voronoid_cli.reports import print_evaluation

    with server.model(name) as model:
        print_evaluation(evaluate_file(model, file, columns, form), as_json)


def confusion(name: Name, *, as_json: Json = False, server: ServerFlags) -> None:
    """Score the latest live answers that got a label."""
    from voronoid import Evaluation
    from voronoid_cli.reports import print_evaluation

    with server.model(name) as model:
        outcomes = model.confusion()
    print_evaluation(Evaluation(sum(outcomes.values()), None, None, None, outcomes), as_json)


def map_(name: Name, *, as_json: Json = False, server: ServerFlags) -> None:
    """Show a map's neurons, hits, U-matrix and clusters."""
    from voronoid_cli.served.reports import print_map

    with server.model(name) as model:
        print_map(model.map(), as_json)


COMMANDS = (list_, create, show, delete, upload, download, freeze, unfreeze, evaluate, confusion, map_)
