from voronoid_cli.flags import Json, ModelArgument


def inspect(model: ModelArgument, as_json: Json = False) -> None:
    """Show a model's counts, settings, labels and relevances."""
    from voronoid_cli.files.models import open_model
    from voronoid_cli.reports import print_model

    loaded = open_model(model).load()
    print_model(loaded.info(), loaded.neurons(), as_json)
