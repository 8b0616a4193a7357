import argparse
import importlib
import sys
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

PARTS = {  # each is a module, whose `main` takes these options
    "library": (),
    "service": ("mlserver",),
    "scrape": (),
    "page": (),
    "command_line": (),
    "peers": ("data",),
    "accuracy": ("data",),
    "drift": ("data",),
}


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints results as Markdown tables.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--data", type=folder, metavar="DIR", help="real data, laid out as benchmarks/datasets.py says")
    parser.add_argument("--mlserver", type=folder, metavar="DIR", help="a virtual environment that holds MLServer")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.parts if name not in PARTS]:
        parser.error(f"no such part: {', '.join(unknown)}; the parts are {', '.join(PARTS)}")
    for name in arguments.parts or PARTS:
        try:  # imported here, so that a part needs only its own peers
            part = importlib.import_module(f"benchmarks.{name}")
        except ModuleNotFoundError as error:
            sys.exit(f"The {name} part needs {error.name}. Run: make bench PARTS={name}")
        began = time.perf_counter()
        with threadpool_limits(1):  # after the import, since it limits only the libraries that are loaded
            part.main(*(getattr(arguments, option) for option in PARTS[name]))
        print(f"\nThe {name} part took {time.perf_counter() - began:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    main()
