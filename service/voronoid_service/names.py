"""What a model or a snapshot may be called."""

from voronoid import InvalidInput
from voronoid.errors import quoted
from voronoid_proto.limits import MAX_NAME_LENGTH


def is_valid(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()


def check_name(name: str, what: str) -> None:
    if not is_valid(name):
        rule = f"1 to {MAX_NAME_LENGTH} printable characters, with no space at either end"
        raise InvalidInput(f"{what} must be {rule}, not {quoted(name)}")
