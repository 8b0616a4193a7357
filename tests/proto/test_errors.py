"""Errors to status codes and back."""

import grpc
import pytest

from voronoid import InvalidInput
from voronoid_proto import errors


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        (InvalidInput, "INVALID_ARGUMENT"),
        (errors.ModelNotFound, "NOT_FOUND"),
        (errors.ModelExists, "ALREADY_EXISTS"),
        (errors.ModelDamaged, "DATA_LOSS"),
        (errors.StoreFailing, "FAILED_PRECONDITION"),
        (errors.Unauthenticated, "UNAUTHENTICATED"),
        (errors.PermissionDenied, "PERMISSION_DENIED"),
        (errors.LimitReached, "RESOURCE_EXHAUSTED"),
        (errors.Unavailable, "UNAVAILABLE"),
        (errors.DeadlineExceeded, "DEADLINE_EXCEEDED"),
    ],
)
def test_an_error_arrives_as_itself(kind, code):
    assert errors.status_of(kind()).name == code
    error = errors.error_for(grpc.StatusCode[code], "the cause")
    assert (type(error), str(error)) == (kind, "the cause")


def test_a_narrower_kind_of_bad_input_is_still_bad_input():
    class BadFile(InvalidInput):
        pass

    assert errors.status_of(BadFile()) == grpc.StatusCode.INVALID_ARGUMENT


def test_an_unexpected_error_is_not_passed_off_as_bad_input():
    assert errors.status_of(ValueError()) is None
    error = errors.error_for(grpc.StatusCode.INTERNAL, "the cause")
    assert (type(error), str(error)) == (errors.ServiceError, "INTERNAL: the cause")
