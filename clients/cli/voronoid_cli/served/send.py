from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from voronoid_cli.flags import Carry, ColumnFlags, DataFile, FormatFlags, JsonLines, Output, Skip
from voronoid_cli.served.access import Name, ServerFlags
from voronoid_cli.terminal import counted, say

if TYPE_CHECKING:
    from voronoid import Answers
    from voronoid_cli.files.writers import AnswerWriter
    from voronoid_cli.served.delivery import Delivery


def send(
    name: Name,
    file: DataFile,
    *,
    learn: Annotated[bool, Option("--learn", help="Learn from each row, and its label, after answering it.")] = False,
    no_observe: Annotated[bool, Option("--no-observe", help="Keep these rows out of monitoring.")] = False,
    id_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Ids, by which feedback can label rows later. They are carried.")
    ] = None,
    carry: Carry = None,
    output: Output = None,
    as_json: JsonLines = False,
    no_answers: Annotated[bool, Option("--no-answers", help="Write no answers.")] = False,
    skip: Skip = 0,
    columns: ColumnFlags,
    form: FormatFlags,
    server: ServerFlags,
) -> None:
    """Stream rows to a served model, and write its answers."""
    if no_answers and (output or as_json or carry):
        raise BadParameter("it contradicts --output, --json and --carry", param_hint="--no-answers")

    from voronoid_cli.files.doubts import Spellings, doubting_total
    from voronoid_cli.files.models import label_type
    from voronoid_cli.files.output import check_output_path, open_output
    from voronoid_cli.files.reader import open_reader
    from voronoid_cli.files.roles import announce
    from voronoid_cli.files.writers import AnswerWriter

    check_output_path(output, as_json)
    with server.model(name) as model:
        from voronoid_cli.served.delivery import Delivery
        from voronoid_client.requests import rows_a_part

        settings = (info := model.info()).settings
        spellings = Spellings(model.labels() if learn and info.label_type == "text" else ())
        if learn and info.frozen:
            say(f"warning: {name!r} is frozen, so it answers but does not learn")
        with (
            Delivery(name, skip) as delivery,
            open_output(output, file, form.labels) as target,
            open_reader(file, columns, form, settings, carry=carry, id_column=id_column, eager=True) as reader,
        ):
            roles = reader.roles
            if learn and settings.kind == "lvq" and roles.id is None:
                reader.require_labels()
            announce(reader.table, roles)
            if roles.id is not None and roles.id not in roles.carried:
                roles.carried.insert(0, roles.id)
            blocks = reader.start(
                labels=learn,
                label_type=label_type(info),
                allow_missing=settings.allow_missing,
                cosine=settings.cosine,
                progress=no_answers or not target.isatty(),
            )
            blocks = doubting_total(reader, spellings.checking(blocks))
            writer = None if no_answers else AnswerWriter(target, reader.names(roles.carried), as_json)
            batches = ((b.x, b.labels, b.ids) for b in delivery.batches(reader, blocks, rows_a_part(settings.dim)))
            with model.stream(batches, learn=learn, observe=not no_observe) as stream, delivery.putting_off_signals():
                counts = _take_answers(stream, delivery, writer)
    done = f"{counted(delivery.acknowledged, 'row')} acknowledged"
    say(f"{name}: {done} ({'learned' if learn and not info.frozen else 'not learned'}), {counts['flagged']:,} flagged")
    if counts["repeated"]:
        repeated = counted(counts["repeated"], "row")
        say(f"  {repeated} went twice after a break; each was learned once, but perhaps before it was answered")


def _take_answers(stream: Iterator[Answers], delivery: Delivery, writer: AnswerWriter | None) -> Counter[str]:
    counts: Counter[str] = Counter()
    for answers in stream:
        rows = delivery.acknowledge()
        counts.update(flagged=int(answers.novel.sum()), repeated=len(answers) * answers.repeated)
        try:
            if writer:
                writer.write(answers, rows.carried)
        except OSError:  # the server still takes what is on its way, so that must be counted
            delivery.stop()
            _take_answers(stream, delivery, None)
            raise
    return counts
