from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

from typer import Argument, BadParameter

from voronoid_cli.flags import Carry, ColumnFlags, FormatFlags

if TYPE_CHECKING:
    from voronoid import Model

_CELLS_A_STEP = 2**20


def convert(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A model, or rows of data.")],
    target: Annotated[Path, Argument(metavar="TARGET", help="The end of its name gives the format.")],
    *,
    carry: Carry = None,
    columns: ColumnFlags,
    form: FormatFlags,
) -> None:
    """Write a model as .npz, .cod or .csv, or data as .csv or .dat."""
    from voronoid_cli.files.models import check_model_path, open_model, write_model
    from voronoid_cli.files.output import open_output
    from voronoid_cli.files.source import ending, is_standard

    is_model = ending(source) in ("npz", "cod") and form.format is None
    written = "csv" if is_standard(target) else ending(target)
    if written not in (("npz", "cod", "csv") if is_model else ("csv", "dat")):
        formats = "a model becomes .npz, .cod or .csv" if is_model else "data becomes .csv or .dat"
        raise BadParameter(formats, param_hint="TARGET")
    if is_model and (carry or columns != ColumnFlags() or form != FormatFlags()):
        raise BadParameter("flags for columns and formats apply to data, and this is a model", param_hint="SOURCE")
    if carry and written != "csv":
        raise BadParameter("only a .csv file has room for other columns", param_hint="--carry")
    with open_output(target, source, form.labels) as file:
        if not is_model:
            _write_data(file, written, source, carry, columns, form)
        elif written == "csv":
            _write_neurons(file, open_model(source).load())
        else:
            check_model_path(target)
            write_model(file, target, open_model(source).load())


def _feature_names(names: list[str] | tuple[str, ...] | None, dim: int) -> list[str]:
    return list(names or (f"x{number}" for number in range(1, dim + 1)))


def _write_neurons(file: BinaryIO, model: Model) -> None:
    from voronoid_cli.files.writers import CsvWriter

    settings, neurons = model.info().settings, model.neurons()
    writer = CsvWriter(file, ["neuron", "hits", *_feature_names(settings.feature_names, settings.dim), "label"])
    writer.write([neurons.ids, neurons.hits, *neurons.weights.T, neurons.coded_labels])


def _write_data(
    file: BinaryIO, written: str, source: Path, carry: list[str] | None, columns: ColumnFlags, form: FormatFlags
) -> None:
    from voronoid_cli.files.data_set import gather
    from voronoid_cli.files.pak_writer import write_pak
    from voronoid_cli.files.reader import open_reader
    from voronoid_cli.files.writers import CsvWriter

    with open_reader(source, columns, form, carry=carry) as reader:
        data = gather(reader, reader.start(labels=True, allow_missing=True), features_chosen=bool(columns.feature))
    rows, dim = data.x.shape
    if written == "dat":
        return write_pak(file, [str(dim)], data.x, data.labels)
    label = (
        [] if reader.roles.label is None else reader.names([reader.roles.label]) if reader.table.named else ["label"]
    )
    writer = CsvWriter(file, [*reader.names(reader.roles.carried), *_feature_names(data.feature_names, dim), *label])
    table = [*data.carried, *data.x.T, *filter(None, [data.labels])]
    step = max(1, _CELLS_A_STEP // dim)
    for start in range(0, rows, step):
        writer.write([column[start : start + step] for column in table])
