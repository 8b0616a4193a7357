from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Option

from voronoid_cli.exits import NOT_ALL_TAKEN, fail
from voronoid_cli.flags import DataFile, FormatFlags, JsonLines, Output, Skip
from voronoid_cli.served.access import Name, ServerFlags
from voronoid_cli.terminal import counted, say

if TYPE_CHECKING:
    from voronoid_cli.files.reader import Rows
    from voronoid_client import RemoteModel

_UNLABELLED = "unlabelled"
_NOT_TAKEN = ("unknown", "expired", "frozen")


def feedback(
    name: Name,
    file: DataFile,
    *,
    id_column: Annotated[str, Option(metavar="COLUMN", help="The ids that the rows were sent with.")] = "id",
    label_column: Annotated[str, Option(metavar="COLUMN", help="Their true labels.")] = "label",
    output: Output = None,
    as_json: JsonLines = False,
    skip: Skip = 0,
    form: FormatFlags,
    server: ServerFlags,
) -> None:
    """Label rows that were sent with ids, and write what became of each."""
    from voronoid_cli.files.doubts import Spellings
    from voronoid_cli.files.models import label_type
    from voronoid_cli.files.output import check_output_path, open_output
    from voronoid_cli.files.reader import open_feedback
    from voronoid_cli.files.roles import announce
    from voronoid_cli.files.writers import row_writer, texts

    check_output_path(output, as_json)
    counts: Counter[str] = Counter()
    with server.model(name) as model:
        from voronoid_cli.served.delivery import Delivery
        from voronoid_client.requests import rows_a_part

        info = model.info()
        spellings = Spellings(model.labels() if info.label_type == "text" else ())
        with (
            Delivery(name, skip) as delivery,
            open_output(output, file) as target,
            open_feedback(file, id_column, label_column, form) as reader,
        ):
            announce(reader.table, reader.roles)
            blocks = reader.start(labels=True, label_type=label_type(info), progress=not target.isatty())
            writer = row_writer(target, ["id", "label", "status"], as_json)
            with delivery.putting_off_signals():
                for rows in delivery.batches(reader, spellings.checking(blocks), rows_a_part(1)):
                    statuses = _give(model, rows)
                    delivery.acknowledge()
                    counts.update(statuses)
                    writer.write([texts(rows.ids or []), rows.labels, texts(statuses)])
    outcomes = "".join(f", {count:,} {status}" for status, count in sorted(counts.items()))
    say(f"{name}: {counted(delivery.acknowledged, 'row')}{outcomes}")
    if lost := sum(counts[status] for status in _NOT_TAKEN):
        fail(f"the model did not take {counted(lost, 'label')}", NOT_ALL_TAKEN)


def _give(model: RemoteModel, rows: Rows) -> list[str]:
    """A status for each row. One with no label is not sent."""
    assert rows.ids is not None
    assert rows.labels is not None
    labels = rows.labels.decode().tolist()
    given = [at for at, label in enumerate(labels) if label is not None]
    statuses = iter(model.feedback([rows.ids[at] for at in given], [labels[at] for at in given]))
    return [_UNLABELLED if label is None else str(next(statuses)) for label in labels]
