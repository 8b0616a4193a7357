"""Prints a model's reports, as tables for people or as JSON for scripts. They take plain values, not a model."""

import dataclasses
import json
import math
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from rich.cells import cell_len

from voronoid.results import Evaluation, ModelInfo, Neurons
from voronoid_cli.terminal import listed, visible

_MOST_ROWS = 20  # of a table that could be as long as there are labels or features
_MOST_COLUMNS = 12
_MOST_LABELS_IN_JSON_MATRIX = 1000


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value.isoformat() if isinstance(value, datetime) else value


def print_json(report: Any) -> None:
    """One line. Dataclasses become objects, and NaN null."""
    print(json.dumps(_plain(report)), flush=True)


def cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%dT%H:%M:%SZ}"  # a server's times are in UTC
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else visible(value)


def print_table(rows: Iterable[Sequence[Any]], header: Sequence[str] = ()) -> None:
    """Under a header, columns after the first are set to the right. Give a label or an id as text."""
    lines = [list(map(cell, row)) for row in ([header, *rows] if header else rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)]
        cells = [gaps[at] + text if header and at else text + gaps[at] for at, text in enumerate(line)]
        encoding = sys.stdout.encoding
        print("  ".join(cells).rstrip().encode(encoding, "backslashreplace").decode(encoding))


def print_facts(facts: Mapping[str, Any], as_json: bool = False) -> None:
    """People are spared the facts that are None."""
    if as_json:
        print_json(facts)
    else:
        print_table((name.replace("_", " "), value) for name, value in facts.items() if value is not None)


def print_section(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        print()
        print_table(rows[:_MOST_ROWS], header)
    if len(rows) > _MOST_ROWS:
        print(f"... and {len(rows) - _MOST_ROWS:,} more, which --json gives")


def label_name(label: Any) -> str:
    return "(none)" if label is None else str(label)


def feature_name(feature: str | int) -> str:
    return feature if isinstance(feature, str) else f"column {feature + 1}"


def print_model(info: ModelInfo, neurons: Neurons, as_json: bool) -> None:
    counts = Counter(neurons.labels.tolist())
    hits: Counter[Any] = Counter()
    for label, won in zip(neurons.labels.tolist(), neurons.hits.tolist(), strict=True):
        hits[label] += won
    by_label = [{"label": label, "neurons": counts[label], "hits": won} for label, won in hits.most_common()]
    relevances = neurons.named_relevances(info.settings) if info.settings.learn_relevance else {}
    facts = vars(info) | {"accuracy": info.accuracy}
    if as_json:
        return print_json(facts | {"by_label": by_label, "relevances": relevances})
    settings = {name: value for name, value in vars(facts.pop("settings")).items() if value is not None}
    print_facts({"kind": settings.pop("kind")} | facts)
    print()
    print_table((name, _setting(name, value)) for name, value in settings.items())
    if info.labels:
        print_section(("label", "neurons", "hits"), [(label_name(k), counts[k], won) for k, won in hits.most_common()])
    ranked = sorted(relevances.items(), key=lambda pair: -pair[1])
    print_section(("feature", "relevance"), [(feature_name(k), v) for k, v in ranked])


def _setting(name: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return "x".join(map(str, value)) if name == "grid" else listed(value)
    return value


def print_evaluation(evaluation: Evaluation, as_json: bool) -> None:
    outcomes, labels = evaluation.outcomes, evaluation.labels
    facts = {"rows": evaluation.rows, "labelled": sum(outcomes.values()), "accuracy": evaluation.accuracy}
    facts |= {name: getattr(evaluation, name) for name in ("mean_error", "largest_error", "topographic_error")}
    true: Counter[Any] = Counter()
    answered: Counter[Any] = Counter()
    for (truth, answer), count in outcomes.items():
        true[truth] += count
        answered[answer] += count
    by_label = []
    for label in (label for label in labels if label is not None):
        right = outcomes.get((label, label), 0)
        recall, precision = (right / total[label] if total[label] else None for total in (true, answered))
        by_label.append({"label": label, "rows": true[label], "recall": recall, "precision": precision})
    mistakes = [(truth, answer, count) for (truth, answer), count in Counter(outcomes).most_common() if truth != answer]
    if as_json:
        confusion = evaluation.confusion if len(labels) <= _MOST_LABELS_IN_JSON_MATRIX else None
        wrong = [dict(zip(("label", "answer", "rows"), mistake, strict=True)) for mistake in mistakes]
        return print_json(facts | {"labels": labels, "confusion": confusion, "by_label": by_label, "mistakes": wrong})
    print_facts(facts)
    by_label.sort(key=lambda score: 2 if score["recall"] is None else score["recall"])
    scores = [(label_name(score["label"]), score["rows"], score["recall"], score["precision"]) for score in by_label]
    print_section(("label", "rows", "recall", "precision"), scores)
    if len(labels) > _MOST_COLUMNS:
        print_section(
            ("label", "answer", "rows"), [(label_name(truth), label_name(answer), n) for truth, answer, n in mistakes]
        )
    else:
        matrix = zip(labels, evaluation.confusion.tolist(), strict=True)
        header = ("label \\ answer", *map(label_name, labels))
        print_section(header, [(label_name(label), *row) for label, row in matrix if true[label]])
