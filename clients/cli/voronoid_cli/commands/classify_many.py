from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from voronoid_cli.exits import fail
from voronoid_cli.flags import Carry, ColumnFlags, ModelFile
from voronoid_cli.terminal import counted, say


def classify_many(
    sources: Annotated[list[Path], Argument(metavar="PATH...", help="Parquet files, or folders of them.")],
    *,
    model: ModelFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="A new folder for the answers.")],
    carry: Carry = None,
    columns: ColumnFlags,
    ray_address: Annotated[
        str | None, Option(metavar="HOST:PORT", help="The head of a Ray cluster. By default, Ray is started here.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="At most this many. By default, one for each of Ray's CPUs.")
    ] = None,
) -> None:
    """Answer many Parquet files at once, on Ray Data."""
    from voronoid.extras import importing_extra
    from voronoid_cli.files.folders import find_files, new_folder
    from voronoid_cli.files.models import open_model

    try:
        with importing_extra("ray"):
            from voronoid_cli.ray_data import classify_files, connected
    except ModuleNotFoundError as error:
        fail(error)

    files = find_files(sources)
    with new_folder(output, files.values()) as draft:
        copy = draft / ".model"  # every worker gets the same one, even if the original is replaced meanwhile
        open_model(model).load().save(copy)
        with connected(ray_address):
            targets = {source: draft / name for source, name in files.items()}
            rows = classify_files(targets, copy, columns, carry, workers)
    say(f"{output}: {counted(rows, 'row')} in {counted(len(files), 'file')}")
