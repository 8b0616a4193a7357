import subprocess
import sys

import pytest

import voronoid


def test_the_value_types_come_without_numba():
    code = "import sys; from voronoid import Answers, InvalidInput, Settings; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_library_knows_nothing_of_grpc_or_prometheus():
    code = "import sys; from voronoid import Model; sys.exit(bool({'grpc', 'prometheus_client'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_every_public_name_exists_and_no_other():
    assert [getattr(voronoid, name).__name__ for name in voronoid.__all__] == voronoid.__all__
    with pytest.raises(AttributeError, match="Modell"):
        _ = voronoid.Modell
