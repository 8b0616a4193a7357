import argparse
import importlib
import os
import sys
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

PARTS = {  # each is a module, whose `main` takes these options, and may return points for the chart
    "machine": (),
    "learning": ("shapes",),
    "search": ("shapes", "peers"),
    "online_maps": ("shapes", "peers"),
    "fitted_maps": ("shapes", "peers"),
    "friedman": (),
    "two_models": ("shapes",),
    "growth": (),
    "costs": ("shapes",),
    "start": (),
    "single_vectors": ("mlserver",),
    "service": ("mlserver",),
    "scrape": (),
    "page": (),
    "command_line": (),
    "forest": ("data",),
    "accuracy": ("data",),
    "drift": ("data",),
}

AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "OPENBLAS_CORETYPE": "Haswell",
    "OPENBLAS_L2_SIZE": "512",  # in KiB; forced to Haswell on a Zen 5, OpenBLAS crashes without it
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_SIMD_LEVEL": "AVX2",
}


def folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def shape(text: str) -> tuple[int, int]:
    neurons, dim = map(int, text.split("x"))
    if neurons < 16 or dim < 2:
        raise argparse.ArgumentTypeError(f"{text} is below 16 neurons or 2 features")
    return neurons, dim


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints results as Markdown tables.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--shapes", type=shape, nargs="+", metavar="256x64", help="neurons x dim, for the usual ones")
    parser.add_argument("--data", type=folder, metavar="DIR", help="real data, laid out as benchmarks/datasets.py says")
    parser.add_argument("--peers", type=Path, metavar="DIR", help="an environment with FAISS, numbasom and somoclu")
    parser.add_argument("--mlserver", type=Path, metavar="DIR", help="an environment with MLServer")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the learning and search parts, as SVG or PNG")
    parser.add_argument("--avx2", action="store_true", help="hold Numba, NumPy, OpenBLAS and FAISS to AVX2")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.parts if name not in PARTS]:
        parser.error(f"no such part: {', '.join(unknown)}; the parts are {', '.join(PARTS)}")
    arguments.parts = arguments.parts or list(PARTS)
    if arguments.chart and not {"learning", "search"} & set(arguments.parts):
        parser.error("--chart needs the learning or the search part")
    return arguments


def main() -> None:
    arguments, points = parse(), []
    if arguments.avx2:
        os.environ.update(AVX2)
    from benchmarks import chart, harness  # only now, since NumPy reads those settings as it loads

    if arguments.shapes:
        arguments.shapes = list(map(harness.Shape._make, arguments.shapes))
    for name in arguments.parts:
        part, began = importlib.import_module(f"benchmarks.{name}"), time.perf_counter()
        with threadpool_limits(1):  # after the import, since it limits only the libraries that are loaded
            points += part.main(*(getattr(arguments, option) for option in PARTS[name])) or []
        print(f"\nThe {name} part took {time.perf_counter() - began:.0f} s.", file=sys.stderr)
    if arguments.chart:
        chart.draw(points, arguments.chart)


if __name__ == "__main__":
    main()
