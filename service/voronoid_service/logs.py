"""The log's format, and its lines for refused callers. Modules log with `logging`, and give values in `extra`."""

import logging
import time
from collections.abc import Callable
from typing import Any, TextIO

import structlog

log = logging.getLogger(__name__)

_REFUSALS_A_PERIOD, _PERIOD_SECONDS = 20, 10


def log_to(stream: TextIO) -> None:
    handler = logging.StreamHandler(stream)
    handler.setFormatter(formatter(readable=stream.isatty()))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)


def formatter(readable: bool) -> logging.Formatter:
    # Values are quoted, so that a name cannot pass for another field. Tracebacks have no local variables.
    for_people = structlog.dev.ConsoleRenderer(
        colors=False, repr_native_str=True, sort_keys=False, exception_formatter=structlog.dev.plain_traceback
    )
    return structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[_add_level, structlog.processors.TimeStamper("iso"), structlog.stdlib.ExtraAdder()],
        processors=[
            _without_private,
            structlog.processors.format_exc_info,
            for_people if readable else structlog.processors.JSONRenderer(),
        ],
    )


def _add_level(_: Any, level: str, line: Any) -> Any:
    return {"level": level.upper(), **line}


def _without_private(_: Any, __: str, line: Any) -> Any:
    """structlog adds such fields to every record, and so does Ray once it is imported."""
    return {name: value for name, value in line.items() if not name.startswith("_")}


class Refusals:
    """Anyone can be refused, so these lines are rationed. The next that is written counts those that were not."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._period_ends = clock()
        self._left = self._skipped = 0

    def log(self, call: str, peer: str | None, cause: object) -> None:
        if (now := self._clock()) >= self._period_ends:
            self._period_ends, self._left = now + _PERIOD_SECONDS, _REFUSALS_A_PERIOD
        if not self._left:
            self._skipped += 1
            return
        log.warning("refused", extra={"call": call, "peer": peer, "cause": str(cause), "skipped": self._skipped})
        self._left, self._skipped = self._left - 1, 0
