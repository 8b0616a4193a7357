"""Decides which columns are features, which holds the labels, and which are left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from voronoid.columns import text_fault
from voronoid.errors import InvalidInput, quoted
from voronoid.settings import Settings
from voronoid_cli.files.names import Names
from voronoid_cli.files.table import LABEL, Column, Holds, Table
from voronoid_cli.flags import ColumnFlags
from voronoid_cli.terminal import counted, say

ROW_NUMBERS = "row numbers or ids"
_INDEX_NAME = re.compile(r"|Unnamed: [0-9]+|__index_level_[0-9]+__")  # as pandas and R write their row names
ID_NAME = re.compile(r"(?i:id|idx|index|row|no\.?|nr\.?|#|(?:.*[ _.-])id|row[ _]?(?:no|num|number))|.*[a-z](?:Id|ID)")


@dataclass
class Roles:
    """Columns, by their places in the table."""

    features: list[int] = field(default_factory=list)
    label: int | None = None
    id: int | None = None
    carried: list[int] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)
    """With the reason."""
    by_position: bool = False


def assign_roles(
    table: Table, flags: ColumnFlags, settings: Settings | None, carry: Sequence[str] | None, id_column: str | None
) -> Roles:
    """With a model's `settings`, the features are the model's."""
    names = Names(table)
    ignored = names.chosen("--ignore", flags.ignore)
    roles = Roles(
        features=names.chosen("--feature", flags.feature),
        label=_one(names, "--label-column", flags.label_column),
        id=_one(names, "--id-column", id_column),
        carried=names.chosen("--carry", carry),
    )
    if both := [at for at in (*roles.features, roles.label, roles.id) if at is not None and at in ignored]:
        raise InvalidInput(f"{names.shown(both[0])} cannot be both used and ignored")
    names.forget(ignored)
    if settings and settings.feature_names and table.named and not roles.features:
        roles.features = _by_name(table, names, settings.feature_names, ignored)
    if roles.label is None and (default := names.named(LABEL)) not in roles.features:
        roles.label = default
    if roles.label is not None and roles.label in roles.features:
        raise InvalidInput(f"{names.shown(roles.label)} cannot be both a feature and the label")

    used = {*roles.features, roles.label, roles.id, *roles.carried}
    others = [at for at in range(len(table.columns)) if at not in used]
    roles.left_out = {at: "ignored" for at in others if at in ignored}
    others = [at for at in others if at not in roles.left_out]
    if roles.features:
        roles.left_out |= dict.fromkeys(others, "not chosen" if flags.feature else "not in the model")
    else:
        roles.left_out |= {at: why for at in others if (why := _why_no_feature(table, at))}
        roles.features = [at for at in others if at not in roles.left_out]
        roles.by_position = settings is not None
    if settings:
        _fit_to_width(table, names, roles, settings.dim)
    else:
        _check_new_features(table, names, roles)
    return roles


def feedback_roles(table: Table, id_column: str, label_column: str, header_is_guessed: bool) -> Roles:
    names = Names(table)
    if header_is_guessed and id_column.isdecimal() and label_column.isdecimal():  # no name or number marks the header
        raise table.source.fault("its first row could be a header or data; give --header-line 1 or --no-header")
    roles = Roles(id=_one(names, "--id-column", id_column), label=_one(names, "--label-column", label_column))
    if roles.id == roles.label:
        raise InvalidInput("--id-column and --label-column must differ")
    roles.left_out = {at: "not needed" for at in range(len(table.columns)) if at not in (roles.id, roles.label)}
    return roles


def _one(names: Names, flag: str, choice: str | None) -> int | None:
    if len(found := names.chosen(flag, [] if choice is None else [choice])) > 1:
        raise InvalidInput(f"{flag} must be one column, not a list of {len(found)}")
    return found[0] if found else None


def _by_name(table: Table, names: Names, features: Sequence[str], ignored: Sequence[int]) -> list[int]:
    found = {feature: names.named(feature) for feature in features}
    if lacking := [feature for feature, at in found.items() if at is None]:
        raise names.lacking(lacking, "which the model needs" + (", and --ignore may have hidden" if ignored else ""))
    taken: dict[int | None, str] = {}
    for feature, at in found.items():
        if taken.setdefault(at, feature) != feature:
            raise table.source.fault(
                f"the model needs both {quoted(taken[at])} and {quoted(feature)}, but one is absent"
            )
    return [at for at in taken if at is not None]


def _why_no_feature(table: Table, at: int) -> str | None:
    column = table.columns[at]
    if column.holds is not Holds.NUMBERS:
        return "text" if column.holds is Holds.TEXT else f"empty in the first {counted(len(column.sample), 'row')}"
    is_index = _INDEX_NAME.fullmatch(column.name) and (column.name or at == 0)
    return ROW_NUMBERS if is_index or (ID_NAME.fullmatch(column.name) and _never_repeats(column)) else None


def _never_repeats(column: Column) -> bool:
    whole = all(re.fullmatch(r"[0-9]+(?:[.,]0+)?", cell) for cell in column.sample)
    return whole and 0 < len(set(column.sample)) == len(column.sample)


def numbers_the_rows(values: NDArray[np.floating]) -> bool:
    """Whether they count up by one. A few rows may do so by chance, so they must start as a count does."""
    first = float(values[0]) if len(values) else np.nan
    if len(values) < 3 or not first.is_integer() or (len(values) < 10 and first not in (0, 1)):
        return False
    return values[1] == first + 1 and np.array_equal(values, (first + np.arange(len(values))).astype(values.dtype))


def _fit_to_width(table: Table, names: Names, roles: Roles, dim: int) -> None:
    if roles.by_position and len(roles.features) > dim:
        for at in list(roles.features):
            cells = table.columns[at].sample
            if all(map(str.isdecimal, cells)) and numbers_the_rows(np.array(list(map(float, cells)))):
                roles.features.remove(at)
                roles.left_out[at] = ROW_NUMBERS
    if len(roles.features) != dim:
        found = f"{counted(len(roles.features), 'column')} of features ({names.listed(roles.features) or 'none'})"
        advice = "choose them with --feature, --ignore or --label-column"
        raise table.source.fault(f"it has {found}, but the model takes {dim}; {advice}")


def _check_new_features(table: Table, names: Names, roles: Roles) -> None:
    """Their names must find them again in later files."""
    if not roles.features:
        has_rows = table.sample_places or table.only_vectors
        cause = f"no column of numbers is left among {names.listed(range(len(table.columns)))}"
        raise table.source.fault(cause if has_rows else "it has no rows")
    for at in roles.features if table.named else ():
        name = table.columns[at].name
        if fault := text_fault(name) if name else "is empty":
            raise table.source.fault(f"the name of column {at + 1} {fault}; mend it, or --ignore {at + 1}")
        names.named(name)


def announce(table: Table, roles: Roles) -> None:
    names = Names(table)
    order = ", matched by position" if roles.by_position else ""
    features = f"{counted(len(roles.features), 'feature')}{order}: {names.listed(roles.features)}"
    say(f"{table.source.name}: {features if roles.features else 'labels by id'}")
    beside_the_vector = not table.named and roles.label is not None and table.columns[roles.label].name == LABEL
    groups = {
        "label": [None if beside_the_vector else roles.label],
        "id": [roles.id],
        "carried": list[int | None](roles.carried),
    }
    for at, why in sorted(roles.left_out.items()):
        groups.setdefault(f"left out ({why})", []).append(at)
    for role, columns in groups.items():
        if present := [at for at in columns if at is not None]:
            say(f"  {role}: {names.listed(present)}")
