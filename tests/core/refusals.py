"""The check that every refusal must pass."""

from contextlib import contextmanager

import pytest

from tests.core.snapshots import differences, snapshot
from voronoid import InvalidInput


@contextmanager
def refused(model, cause):
    """The block must raise InvalidInput with a message that matches `cause`, and leave the model as it was."""
    before = snapshot(model)
    with pytest.raises(InvalidInput, match=cause):
        yield
    assert differences(before, snapshot(model)) == []
