"""Takes one batch of vectors or labels, in the model's turn, and only once however often it is sent."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from voronoid import InvalidInput, Status, footprint
from voronoid.feedback import statuses_of_repeat
from voronoid.labels import LabelColumn
from voronoid_proto import codec
from voronoid_proto.limits import MAX_BATCH_ROWS, MAX_NAME_LENGTH
from voronoid_proto.v1 import vectors_pb2 as pb
from voronoid_service import cost
from voronoid_service.memory import Memory
from voronoid_service.replies import Replies
from voronoid_service.served import Served

Request = pb.ClassifyRequest | pb.LearnRequest
Response = pb.ClassifyResponse | pb.LearnResponse

ROW_BYTES = 160
"""What a row needs while it is answered, beyond its vector."""


def _observes(request: Request) -> bool:
    return request.observe or not request.HasField("observe")


def count_rows(served: Served, requests: Sequence[Request]) -> int:
    dim = served.info.settings.dim
    return sum([codec.count_rows(request.vectors, dim) for request in requests])


def has_short_lists(requests: Sequence[Request | pb.FeedbackRequest]) -> bool:
    """Ids and label tables cost Python work for each entry, however few rows they come with."""
    tables = [request.labels for request in requests if not isinstance(request, pb.ClassifyRequest)]
    ids = sum([len(request.ids) for request in requests])
    return ids + sum([len(table.texts) + len(table.numbers) for table in tables]) <= cost.BRIEF_ENTRIES


def is_brief(served: Served, requests: Sequence[Request]) -> bool:
    rows = count_rows(served, requests)
    if max(rows, len(requests)) > cost.BRIEF_ROWS or not has_short_lists(requests):
        return False
    learn = isinstance(requests[0], pb.LearnRequest)
    return cost.is_brief(served, rows, learn=learn, observe=any(map(_observes, requests)))


def vectors_of(request: Request | pb.EvaluateRequest, model_dim: int) -> NDArray[np.float32]:
    if not request.HasField("vectors"):
        raise InvalidInput("the request has no vectors")
    return codec.read_vectors(request.vectors, model_dim=model_dim)


def labels_of(request: pb.LearnRequest | pb.FeedbackRequest | pb.EvaluateRequest, rows: int) -> LabelColumn | None:
    return codec.read_labels(request.labels, rows) if request.HasField("labels") else None


class Batches:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._replies = Replies()

    def answer(self, served: Served, request: Request, response: Response) -> None:
        if self._replay(served, request, response):
            return
        x = vectors_of(request, served.info.settings.dim)
        ids, observe, changes = request.ids[:] or None, _observes(request), False
        learn = isinstance(request, pb.LearnRequest)
        claim = partial(self._memory.claim, "the batch", passing=ROW_BYTES * len(x))
        if response.repeated:
            with claim():
                answers = served.model.classify(x, observe=False)
        elif isinstance(request, pb.LearnRequest):
            served.check_writable()
            labels = labels_of(request, len(x))
            with claim(kept=footprint.keeping(served.model, ids) + footprint.learning(served.model, len(x), labels)):
                answers = served.model.learn(x, labels, ids=ids, observe=observe)
            # A frozen model still takes in new labels.
            changes = observe or not served.info.frozen or served.model.info().labels > served.info.labels
        else:
            with claim(kept=footprint.keeping(served.model, ids) if observe else 0):
                answers, changes = served.model.classify(x, ids=ids, observe=observe), observe
        if request.vectors.values:
            codec.put_plain_answers(response.plain_answers, answers)
        else:
            codec.put_answers(response.answers, answers)
        self._finish(served, request, response, changes and len(x) > 0, promised=learn)

    def take_feedback(self, served: Served, request: pb.FeedbackRequest, response: pb.FeedbackResponse) -> None:
        if (rows := len(request.ids)) > MAX_BATCH_ROWS:
            raise InvalidInput(f"ids has {rows:,} entries; the limit for one message is {MAX_BATCH_ROWS:,}")
        if self._replay(served, request, response):
            return
        if response.repeated:
            statuses = statuses_of_repeat(served.model, request.ids[:])
        else:
            served.check_writable()
            labels = labels_of(request, rows)
            growth = footprint.finding(served.model) + footprint.learning(served.model, rows, labels)
            with self._memory.claim("the feedback", kept=growth, passing=ROW_BYTES * rows):
                statuses = served.model.feedback(request.ids[:], labels)
        codec.put_statuses(response, statuses)
        changes = not {Status.LEARNED, Status.CORRECTED, Status.FROZEN}.isdisjoint(statuses)
        self._finish(served, request, response, changes, promised=True)

    def _replay(
        self, served: Served, request: Request | pb.FeedbackRequest, response: Response | pb.FeedbackResponse
    ) -> bool:
        """Mark a repeat. Return whether the first reply was still at hand, and has been copied."""
        served.check_alive()
        if not request.HasField("request_id"):
            return False
        writer, sequence = request.request_id.writer, request.request_id.sequence
        if not 0 < len(writer) <= MAX_NAME_LENGTH or sequence == 0:
            raise InvalidInput(
                f"request_id needs a writer of 1 to {MAX_NAME_LENGTH} characters, and a sequence above 0"
            )
        repeated = served.contents.writers.has_sent(writer, sequence)
        found = repeated and self._replies.fill((served.key, writer), sequence, response)
        response.request_id.CopyFrom(request.request_id)
        response.repeated = repeated
        return found

    def _finish(
        self,
        served: Served,
        request: Request | pb.FeedbackRequest,
        response: Response | pb.FeedbackResponse,
        changes: bool,
        promised: bool,
    ) -> None:
        if changes:
            served.note_change(promised=promised)
        response.revision = served.revision
        if changes and request.HasField("request_id"):
            name = request.request_id
            served.contents.writers.note(name.writer, name.sequence, served.revision)
            self._replies.keep((served.key, name.writer), name.sequence, response, name.acknowledged)
