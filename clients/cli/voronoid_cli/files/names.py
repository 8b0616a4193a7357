"""Finds columns by name."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from voronoid.errors import InvalidInput, quoted
from voronoid_cli.files.table import Table
from voronoid_cli.terminal import listed


def tidy_name(name: str) -> str:
    return " ".join(name.split())


def name_key(name: str) -> str:
    return unicodedata.normalize("NFKC", tidy_name(name)).casefold()


class Names:
    """Letter case and extra spaces count only between columns that differ in nothing else."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._names = [column.name for column in table.columns]
        self._by_key, self._lists = defaultdict(list), defaultdict(list)
        for at, name in enumerate(self._names):
            self._by_key[name_key(name)].append(at)
            if component := re.fullmatch(r"(.*)\[[0-9]+\]", name):
                self._lists[name_key(component[1])].append(at)

    def shown(self, at: int) -> str:
        return quoted(self._names[at]) if self._names[at] and self._table.named else f"column {at + 1}"

    def listed(self, columns: Sequence[int]) -> str:
        if not self._table.named and len(columns) > 1:
            return f"columns {listed([str(at + 1) for at in columns])}"
        return listed(list(map(self.shown, columns)))

    def named(self, name: str) -> int | None:
        found = self._by_key.get(name_key(name), [])
        exact = [at for at in found if tidy_name(self._names[at]) == tidy_name(name)]
        if len(found := exact or found) > 1:
            twins = f"columns {found[0] + 1} and {found[1] + 1} are both named {quoted(name)}"
            raise self._table.source.fault(f"{twins}; rename one, or --ignore one by its number")
        return found[0] if found else None

    def forget(self, columns: Sequence[int]) -> None:
        """So that their twins can be found."""
        for at in set(columns):
            self._by_key[name_key(self._names[at])].remove(at)

    def chosen(self, flag: str, choices: Sequence[str] | None) -> list[int]:
        """Each choice is a name, the name of a list of numbers, or a column's number."""
        return list(dict.fromkeys(at for choice in choices or () for at in self._choose(flag, choice)))

    def _choose(self, flag: str, choice: str) -> list[int]:
        if (at := self.named(choice)) is not None:
            return [at]
        if name_key(choice) in self._lists:
            return self._lists[name_key(choice)]
        if re.fullmatch("[0-9]{1,9}", choice) and 1 <= int(choice) <= len(self._names):
            return [int(choice) - 1]
        raise self.lacking([choice], f"given as {flag}")

    def lacking(self, names: Sequence[str], wanted_by: str) -> InvalidInput:
        if not self._table.named:
            hint = f"its columns have no names, so give a number from 1 to {len(self._names)}"
        elif close := difflib.get_close_matches(names[0], self._names, n=1, cutoff=0.8):
            hint = f"the closest is {quoted(close[0])}"
        else:
            hint = f"it has {self.listed(range(len(self._names)))}"
        return self._table.source.fault(f"no column is named {listed(list(map(quoted, names)))} ({wanted_by}); {hint}")
