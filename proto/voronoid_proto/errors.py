"""Errors and their status codes, in both directions."""

import grpc

from voronoid import InvalidInput


class ModelNotFound(InvalidInput, LookupError):
    """No model has that name."""


class ModelExists(InvalidInput):
    """A model already has that name."""


class ModelDamaged(InvalidInput):
    """What is stored of a model or a snapshot cannot be read. It is left as it is."""


class ServiceError(Exception):
    """A call failed for a reason other than its input."""


class Unauthenticated(ServiceError):
    """The server wants a token, and got none or one that it does not know."""


class PermissionDenied(ServiceError):
    """The token's role is too low for the call, or the token is limited to other models."""


class LimitReached(ServiceError):
    """The call would pass one of the server's limits."""


class StoreFailing(ServiceError):
    """The server's disk is full or failing. The change was not made."""


class Unavailable(ServiceError, ConnectionError):
    """The server cannot be reached, or is stopping. A batch that was on its way may or may not have been taken."""


class DeadlineExceeded(ServiceError, TimeoutError):
    """No reply came in time. The batch may or may not have been taken, but never in part."""


_CODES: dict[type[Exception], grpc.StatusCode] = {
    InvalidInput: grpc.StatusCode.INVALID_ARGUMENT,
    ModelNotFound: grpc.StatusCode.NOT_FOUND,
    ModelExists: grpc.StatusCode.ALREADY_EXISTS,
    ModelDamaged: grpc.StatusCode.DATA_LOSS,
    StoreFailing: grpc.StatusCode.FAILED_PRECONDITION,
    Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    PermissionDenied: grpc.StatusCode.PERMISSION_DENIED,
    LimitReached: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Unavailable: grpc.StatusCode.UNAVAILABLE,
    DeadlineExceeded: grpc.StatusCode.DEADLINE_EXCEEDED,
}
_ERRORS = {code: error for error, code in _CODES.items()}


def status_of(error: Exception) -> grpc.StatusCode | None:
    """The code for an error that a caller may see; None for any other."""
    return next((_CODES[kind] for kind in type(error).__mro__ if kind in _CODES), None)


def error_for(code: grpc.StatusCode, message: str) -> Exception:
    return _ERRORS[code](message) if code in _ERRORS else ServiceError(f"{code.name}: {message}")
