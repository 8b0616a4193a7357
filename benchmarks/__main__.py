import argparse
from pathlib import Path

from benchmarks import library, service, streams

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("--mlserver", type=Path, required=True, help="a virtual environment that holds MLServer")
parser.add_argument("--data", type=Path, help="a folder of real streams, to measure accuracy on")
arguments = parser.parse_args()

library.main()
service.throughput(arguments.mlserver)
service.single_call()
service.start()
service.memory()
if arguments.data:
    streams.main(arguments.data)
