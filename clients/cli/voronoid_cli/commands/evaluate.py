from pathlib import Path
from typing import TYPE_CHECKING

from voronoid_cli.flags import ColumnFlags, DataFile, FormatFlags, Json, ModelFile

if TYPE_CHECKING:
    from voronoid import Evaluation, Model
    from voronoid_client import RemoteModel


def evaluate(
    file: DataFile, *, model: ModelFile, as_json: Json = False, columns: ColumnFlags, form: FormatFlags
) -> None:
    """Score a model on a file: accuracy, confusion and distances."""
    from voronoid_cli.files.models import open_model
    from voronoid_cli.reports import print_evaluation

    print_evaluation(evaluate_file(open_model(model).load(), file, columns, form), as_json)


def evaluate_file(
    model: Model | RemoteModel, file: Path, columns: ColumnFlags, form: FormatFlags, needs_labels: bool = False
) -> Evaluation:
    from voronoid import Evaluation
    from voronoid.errors import quoted
    from voronoid_cli.files.models import label_type
    from voronoid_cli.files.reader import open_reader
    from voronoid_cli.files.roles import announce
    from voronoid_cli.terminal import listed, say

    info, total = model.info(), Evaluation.combine([])
    settings = info.settings
    with open_reader(file, columns, form, settings) as reader:
        if needs_labels or settings.kind == "lvq":
            reader.require_labels()
        announce(reader.table, reader.roles)
        for rows in reader.start(
            labels=True,
            label_type=label_type(info) or str,
            allow_missing=settings.allow_missing,
            cosine=settings.cosine,
        ):
            total = Evaluation.combine([total, model.evaluate(rows.x, rows.labels)])
        if not total.rows:
            raise reader.table.source.fault("it has no rows")
    if unknown := sorted({truth for truth, _ in total.outcomes} - set(model.labels())):
        say(f"warning: the model does not know these labels: {listed(list(map(quoted, unknown)))}")
    return total
