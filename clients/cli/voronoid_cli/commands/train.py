from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from voronoid_cli.flags import ColumnFlags, DataFile, FormatFlags, Json
from voronoid_cli.setting_flags import SettingFlags

if TYPE_CHECKING:
    from voronoid import Model
    from voronoid_cli.files.data_set import DataSet

_ROWS_A_STEP = 2**13  # between looks at the progress bar and Ctrl-C


def train(
    file: DataFile,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="A .npz or .cod file to write.")],
    model: Annotated[Path | None, Option("--model", "-m", metavar="MODEL", help="Go on from this model.")] = None,
    epochs: Annotated[
        int | None, Option(min=1, metavar="N", help="At most this many. By default, until settled.")
    ] = None,
    per_epoch: Annotated[bool, Option("--per-epoch", help="Move once an epoch, by the mean correction.")] = False,
    one_pass: Annotated[bool, Option("--one-pass", help="Learn in the file's order, once, as from a stream.")] = False,
    as_json: Json = False,
    columns: ColumnFlags,
    form: FormatFlags,
    settings: SettingFlags,
) -> None:
    """Train a model on a file, in shuffled epochs."""
    if model is None:
        settings.require_kind()
    if one_pass and (epochs or per_epoch):
        raise BadParameter("it has no epochs", param_hint="--one-pass")
    given = settings.given()

    import voronoid
    from voronoid.defaults import resolve
    from voronoid_cli.files.data_set import gather
    from voronoid_cli.files.models import check_model_path, label_type, open_model, write_model
    from voronoid_cli.files.output import open_output
    from voronoid_cli.files.reader import open_reader
    from voronoid_cli.reports import print_facts

    check_model_path(output)
    # An earlier codebook is input too: a .cod file may be all that there is of it.
    with open_output(output, file, form.labels, model) as target:
        earlier = open_model(model, given).load() if model else None
        kind = given.pop("kind", "")
        planned = earlier.info().settings if earlier else resolve(kind, given | {"dim": 1})[0]
        if earlier and earlier.info().frozen:
            raise voronoid.InvalidInput(f"{model} is frozen, so it cannot learn")
        with open_reader(file, columns, form, planned if earlier else None) as reader:
            if planned.kind == "lvq":
                reader.require_labels()
            blocks = reader.start(
                labels=True,
                label_type=label_type(earlier.info()) if earlier else None,
                allow_missing=planned.allow_missing,
                cosine=planned.cosine,
            )
            data = gather(reader, blocks, features_chosen=bool(earlier or columns.feature))
        if planned.kind == "lvq" and not (data.labels and data.labels.labels):
            raise reader.table.source.fault("no row has a label, which an lvq model needs")
        trained = earlier or voronoid.Model(kind, dim=data.x.shape[1], feature_names=data.feature_names, **given)
        if one_pass:
            outcome = _learn_in_order(trained, data)
        else:
            outcome = vars(trained.fit(data.x, data.labels, epochs=epochs, per_epoch=per_epoch))
        write_model(target, output, trained)
    info = trained.info()
    sizes = {"rows": len(data.x), "features": info.settings.dim, "labels": info.labels, "neurons": info.neurons}
    print_facts({"model": str(output)} | sizes | outcome, as_json)


def _learn_in_order(model: Model, data: DataSet) -> dict[str, Any]:
    from tqdm import tqdm

    before = model.info()
    with tqdm(total=len(data.x), unit=" rows", unit_scale=True, leave=False, disable=None, desc="learn") as bar:
        for start in range(0, len(data.x), _ROWS_A_STEP):
            rows = slice(start, start + _ROWS_A_STEP)
            bar.update(len(model.learn(data.x[rows], data.labels and data.labels[rows])))
    after = model.info()
    judged = after.judged - before.judged
    accuracy = (after.correct - before.correct) / judged if judged else None
    return {"live_accuracy": accuracy, "flagged": after.flagged - before.flagged, "mean_error": after.mean_error}
