"""A model that is stored by its changes comes back bit for bit, and little is written for a small change."""

import numpy as np
import pytest

from tests.core import story
from tests.core.snapshots import differences, snapshot
from tests.core.traffic import Blobs
from tests.core.variants import VARIANTS, name_of
from voronoid import InvalidInput, Model, pages
from voronoid.pages import Ledger, Page


class Shelf:
    """The least that a store must do."""

    def __init__(self):
        self.head, self.pages, self.ledger = b"", {}, Ledger()

    def put(self, model, **extras):
        changes = pages.changes(model, extras, self.ledger)
        assert all(self.pages.get(page[:2]) != page.data for page in changes.pages), "an unchanged page was written"
        self.pages |= {page[:2]: page.data for page in changes.pages}
        for name, count in changes.shortened.items():
            self.pages = {key: data for key, data in self.pages.items() if key[0] != name or key[1] < count}
        self.head, self.ledger = changes.head, changes.ledger
        return changes

    def listed(self):
        return [Page(*key, data) for key, data in sorted(self.pages.items())]

    def get(self):
        return pages.assemble(self.head, self.listed())[0]

    def restart(self):
        model, _, self.ledger = pages.assemble(self.head, self.listed())
        return model


def assert_same(first, second):
    assert differences(snapshot(first), snapshot(second)) == []


@pytest.mark.parametrize("variant", VARIANTS[::3], ids=name_of)
def test_a_life_with_commits_and_restarts_is_the_unbroken_one(variant):
    shelf, rng = Shelf(), np.random.default_rng(0)

    def between(model):
        if (chance := rng.random()) < 0.8:
            shelf.put(model)
        return shelf.restart() if chance < 0.2 else model

    broken = story.play(story.new_model(*variant), rng.integers(story.ROWS, size=15), between=between).model
    shelf.put(broken)
    assert_same(shelf.get(), story.play(story.new_model(*variant)).model)


@pytest.mark.parametrize(("dim", "capacity"), [(3, 1), (3, 512), (3, 1024), (8, 2500), (150, 700), (400, 130)])
def test_a_ring_of_pending_rows_that_wraps(dim, capacity):
    blobs, shelf, sent = Blobs(dim=dim), Shelf(), 0
    model, rng = Model("lvq", dim=dim, max_pending=capacity, max_neurons=16), np.random.default_rng(capacity)
    for step in range(60):
        rows = int(rng.choice([1, 63, 64, capacity // 3 + 1, capacity, 1024 - sent % 1024]))
        if step % 3 == 2:
            ids = rng.integers(max(0, sent - capacity), sent, 3)
            model.feedback(ids, rng.integers(4, size=3))
        else:
            model.classify(blobs.rows(rows), ids=range(sent, sent + rows))
            sent += rows
        if rng.random() < 0.2:  # a commit that fails leaves the ledger as it was
            pages.changes(model, {}, shelf.ledger)
            continue
        shelf.put(model)
        assert shelf.head == pages.changes(model, {}, Ledger()).head  # whose checksum is of every page
    shelf.put(model)
    assert sent > 4 * capacity
    assert_same(shelf.get(), model)


def test_a_small_change_to_a_large_model_writes_little():
    rng, shelf = np.random.default_rng(0), Shelf()
    model = Model("kohonen", weights=rng.random((512, 512)), max_pending=5000, baseline_size=20_000)
    model.learn(rng.random((5000, 512)), ids=range(5000), observe=False)
    whole = shelf.put(model).size
    assert shelf.put(model).pages == []
    model.learn(rng.random((1, 512)), ids=["one more"], observe=False)
    changes = shelf.put(model)
    arrays = [page.array for page in changes.pages]
    assert [arrays.count(name) for name in ("neurons.vectors", "pending.vectors", "pending_ids")] == [1, 1, 1]
    assert changes.size < whole / 30


def test_another_model_leaves_no_page_of_the_last():
    shelf, fresh, blobs = Shelf(), Shelf(), Blobs()
    large, small = Model("kohonen", dim=8), Model("kohonen", dim=8)
    large.learn(blobs.rows(5000), ids=range(5000))
    small.learn(blobs.rows(1500), ids=range(9000, 10_500))
    shelf.put(large, extra=np.arange(50_000))
    shelf.ledger = shelf.ledger.for_another_model()
    for each in (shelf, fresh):
        each.put(small, extra=np.arange(3))
    assert (shelf.head, shelf.pages) == (fresh.head, fresh.pages)
    assert pages.assemble(shelf.head, shelf.listed())[1]["extra"].tolist() == [0, 1, 2]


def _flipped(data, rng):
    data = bytearray(data)
    data[rng.integers(len(data))] ^= 1 << rng.integers(8)
    return bytes(data)


def test_any_damage_is_refused():
    shelf, rng, model = Shelf(), np.random.default_rng(0), Model("lvq", dim=8)
    model.classify(Blobs().rows(3000), ids=range(3000))
    shelf.put(model)
    earlier = shelf.listed()
    model.feedback(range(3000), [1, 2] * 1500)
    shelf.put(model)
    head, good = shelf.head, shelf.listed()
    cases = [(_flipped(head, rng), good) for _ in range(100)] + [(head[:cut], good) for cut in (0, 7, 8, -1)]
    for place, page in enumerate(good):
        others = [other for other in {*good, *earlier} if other.array == page.array and other.data != page.data]
        wrong = [_flipped(page.data, rng), page.data[:-1], page.data + b"\0", *(other.data for other in others)]
        stand_ins = [[page._replace(data=data)] for data in wrong]
        stand_ins += [], [page, page], [page._replace(number=page.number + 1)], [page._replace(array="other")]
        cases += [(head, good[:place] + stand_in + good[place + 1 :]) for stand_in in stand_ins]
    for case in cases:
        with pytest.raises(InvalidInput, match="checksum"):
            pages.assemble(*case)
