"""What stands between a model's writes and the store, where the model may have another owner by now."""

from collections.abc import Callable

from voronoid_proto.errors import Unavailable
from voronoid_service.store.tables import Transaction


class Moved(Unavailable):
    """The model is not this server's. What was refused has not been done, so it can be asked of the owner."""


class Fence:
    """A lone server's, which holds the whole store, lets everything through. The others raise `Moved`."""

    def check_held(self) -> None:
        """Before the model is used. This does not ask the store."""

    def around[T](self, write: Callable[[Transaction], T]) -> Callable[[Transaction], T]:
        return write
