"""Makes one answer of those that the workers give about their own models."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from google.protobuf.message import Message

from voronoid_proto.v1 import live_pb2, models_pb2
from voronoid_service.cluster.ownership import moved
from voronoid_service.servicers.live import MOST_SUMMARIES
from voronoid_service.servicers.models import page_size


def _models(request: models_pb2.ListModelsRequest, parts: list[bytes], stored: Iterable[str]) -> Message:
    """No page leaves out a stored model because it is between two owners."""
    pages, size = [models_pb2.ListModelsResponse.FromString(part) for part in parts], page_size(request)
    infos = {info.name: info for page in pages for info in page.models}
    damaged, names = {name for page in pages for name in page.damaged}, sorted(infos)
    token = names[:size][-1] if len(names) > size or any(page.next_page_token for page in pages) else ""
    for name in stored:
        if token and name > token:
            break
        if name not in infos and name not in damaged:
            raise moved(name)
    return models_pb2.ListModelsResponse(
        models=[infos[name] for name in names[:size]],
        next_page_token=token,
        damaged=[] if request.page_token else sorted(damaged),
    )


def _overview(_: Any, parts: list[bytes], __: Iterable[str]) -> Message:
    whole = live_pb2.GetOverviewResponse.FromString(b"".join(parts))  # protobuf joins their lists
    lines = {line.name: line for line in whole.models}.values()
    counts: Counter[live_pb2.ModelState.ValueType] = Counter()
    for count in whole.counts:
        counts[count.state] += count.models
    return live_pb2.GetOverviewResponse(
        models=sorted(lines, key=lambda line: (line.state, not line.candidates, line.name))[:MOST_SUMMARIES],
        counts=[live_pb2.GetOverviewResponse.Count(state=state, models=counts[state]) for state in sorted(counts)],
        viewer=whole.viewer,
    )


MERGES: dict[str, Callable[[Any, list[bytes], Iterable[str]], Message]] = {
    "ListModels": _models,
    "GetOverview": _overview,
}
