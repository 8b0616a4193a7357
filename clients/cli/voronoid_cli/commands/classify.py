from voronoid_cli.flags import Carry, ColumnFlags, DataFile, FormatFlags, JsonLines, ModelFile, Output

_BLOCKS_AHEAD = 128  # about as many as can be read while the kernels load


def classify(
    file: DataFile,
    *,
    model: ModelFile,
    output: Output = None,
    as_json: JsonLines = False,
    carry: Carry = None,
    columns: ColumnFlags,
    form: FormatFlags,
) -> None:
    """Answer each row of a file. The model is not changed."""
    from voronoid_cli.files.ahead import short_turns
    from voronoid_cli.files.models import open_model
    from voronoid_cli.files.output import check_output_path, open_output
    from voronoid_cli.files.reader import open_reader
    from voronoid_cli.files.roles import announce
    from voronoid_cli.files.writers import AnswerWriter

    check_output_path(output, as_json)
    with open_output(output, file, form.labels, model) as target:
        settings, load = open_model(model)
        with open_reader(file, columns, form, settings, carry=carry, eager=True) as reader:
            announce(reader.table, reader.roles)
            blocks = reader.start(
                allow_missing=settings.allow_missing,
                cosine=settings.cosine,
                depth=_BLOCKS_AHEAD,
                progress=not target.isatty(),
            )
            with short_turns():
                loaded = load()
                writer = AnswerWriter(target, reader.names(reader.roles.carried), as_json)
                for rows in blocks:
                    writer.write(loaded.classify(rows.x, observe=False), rows.carried)
