"""How numbers are written as text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from voronoid.errors import InvalidInput, quoted

MISSING = frozenset(
    spelling
    for word in ("", "?", "NA", "N/A", "#N/A", "<NA>", "NaN", "null", "None")
    for spelling in (word, word.lower(), word.upper())
)

_SPACES = " \u00a0\u202f\u2009"
_MARKS = {",": ",", ".": ".", "'": "'\u2019", "space": _SPACES}
_GROUPED = {name: rf"[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+" for name, marks in _MARKS.items()}
_DIGITS = rf"(?:{'|'.join(_GROUPED.values())}|\d+)(?:[.,]\d*)?|[.,]\d+"
_UNIT = rf"[{_SPACES}]?[$€£¥%][{_SPACES}]?"
_NUMERIC = re.compile(rf"(?:{_UNIT})?[-+\u2212]?(?:{_UNIT})?(?:{_DIGITS})(?:[eE][-+]?\d+)?(?:{_UNIT})?|[-+]?[iI]nf")


def looks_numeric(cell: str) -> bool:
    """In any notation, even one that is then refused: such a column must not pass for text and be left out."""
    return _NUMERIC.fullmatch(cell) is not None


def may_be_value(cell: str) -> bool:
    return cell in MISSING or looks_numeric(cell)


class Notation(NamedTuple):
    decimal: str = "."
    thousands: str | None = None

    @property
    def marks(self) -> str:
        return _MARKS[self.thousands] if self.thousands else ""

    @property
    def pattern(self) -> str:
        whole = f"(?:{_GROUPED[self.thousands]}|[0-9]+)" if self.thousands else "[0-9]+"
        digits = f"(?:{whole}(?:[{self.decimal}][0-9]*)?|[{self.decimal}][0-9]+)"
        return f"^[-+]?(?:{digits}(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity|nan))$"

    def advice(self, cell: str) -> str | None:
        """The flags under which this cell would be a number."""
        for thousands in (None, *_MARKS):
            for decimal in (self.decimal, ".", ","):
                if thousands != decimal and re.match(Notation(decimal, thousands).pattern, cell):
                    flags = {"--decimal": decimal != self.decimal and decimal, "--thousands": thousands}
                    return " ".join(f"{flag} {quoted(mark)}" for flag, mark in flags.items() if mark)
        return None


class Ambiguous(Exception):
    """The arguments are the row and the column of a cell that could be either of two numbers."""


def given_notation(decimal: str | None, thousands: str | None) -> Notation | None:
    if decimal is not None and decimal == thousands:
        raise InvalidInput("--decimal and --thousands must differ")
    decimal = decimal or {".": ",", ",": "."}.get(thousands or "")
    return Notation(decimal, thousands) if decimal else None


def find_decimal(columns: Sequence[Sequence[str]], semicolons: bool) -> str:
    """The mark that most cells prove to be decimal. One like 1,234 proves nothing."""
    proofs: Counter[str] = Counter()
    doubtful: list[tuple[int, int]] = []
    grouped = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
    for column, cells in enumerate(columns):
        # Where semicolons are usual, so are points between thousands, which small numbers lack.
        marks = ",." if semicolons and _has_plain_digits(cells) else ","
        for row, cell in enumerate(cells):
            mark = "," if cell.rfind(",") > cell.rfind(".") else "."
            if cell.count(mark) == 1 and looks_numeric(cell):
                if not grouped.fullmatch(cell):
                    proofs[mark] += 1
                elif mark in marks:
                    doubtful.append((row, column))
    if doubtful and not proofs:
        raise Ambiguous(*min(doubtful))
    return "," if proofs[","] > proofs["."] else "."


def _has_plain_digits(cells: Iterable[str]) -> bool:
    return any(cell.lstrip("-").isdigit() for cell in cells)
