import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.core.snapshots import answer_bits, differences, reloaded, snapshot
from tests.core.story import LABELS, X, new_model
from tests.core.variants import VARIANTS, name_of
from voronoid import Model, threads
from voronoid.kernels.loop import new_output, run
from voronoid.kernels.pinning import Pinned
from voronoid.kernels.ticket import TICKET
from voronoid.vectors import as_vectors


def test_calls_from_several_threads_take_turns():
    shared, alone = (new_model("lvq", {}) for _ in range(2))

    def learn_and_save(model):
        model.learn(X, LABELS)
        return reloaded(model).info().learned

    with ThreadPoolExecutor(3) as pool:
        counts = list(pool.map(learn_and_save, [shared] * 12))
    for _ in range(12):
        alone.learn(X, LABELS)
    assert [count % len(X) for count in counts] == [0] * 12
    assert differences(snapshot(shared), snapshot(alone)) == []


@pytest.mark.parametrize("observe", [False, True])
@pytest.mark.parametrize("variant", VARIANTS, ids=name_of)
def test_a_batch_that_is_shared_among_threads_gives_the_same_bits(variant, observe, monkeypatch):
    shared, alone = (new_model(*variant) for _ in range(2))
    for model in (shared, alone):
        model.learn(X[:700], LABELS[:700])
        model.freeze()

    def calls(model):
        return answer_bits(model.classify(X, observe=observe), model.learn(X, LABELS, observe=observe))

    monkeypatch.setattr(threads, "worthwhile_threads", lambda *_: 1)
    expected = calls(alone)
    monkeypatch.setattr(threads, "worthwhile_threads", lambda *_: 3)
    assert calls(shared) == expected
    assert differences(snapshot(shared), snapshot(alone)) == []


@pytest.mark.parametrize("variant", VARIANTS, ids=name_of)
def test_a_further_thread_writes_to_nothing_that_it_shares(variant):
    model = new_model(*variant)
    model.learn(X[:700], LABELS[:700])
    batch, before = model._engine.batch(as_vectors(X, None)), all_bytes(model._state)
    own = Pinned(threads._with_own_scratch(model._state))
    run(own, batch, new_output(len(X)), np.zeros(1, TICKET), 0, len(X), False, False, False, False)
    assert all_bytes(model._state) == before


def all_bytes(arrays):
    return hash(arrays.tobytes()) if isinstance(arrays, np.ndarray) else [all_bytes(part) for part in arrays]


def test_only_a_large_batch_gets_threads_and_no_more_than_are_allowed(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 6)
    state = Model("kohonen", weights=np.eye(256, 64))._state
    assert threads.worthwhile_threads(state, 1024) <= 1
    assert threads.worthwhile_threads(state, 10**6) == 6
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(2))
    assert threads.worthwhile_threads(state, 10**6) == 2


def test_a_frozen_model_scores_feedback_that_is_shared_among_threads(monkeypatch):
    rng = np.random.default_rng(0)
    x, labels, ids = rng.normal(size=(600, 4)), rng.integers(3, size=600), list(map(str, range(600)))
    models = [Model("lvq", weights=x[:30], weight_labels=labels[:30]) for _ in range(2)]
    for count, model in zip((1, 3), models, strict=True):
        monkeypatch.setattr(threads, "worthwhile_threads", lambda *_, count=count: count)
        model.classify(x, ids=ids)
        model.freeze()
        model.feedback(ids, labels)
        assert model.info().judged == 600
    assert differences(*map(snapshot, models)) == []


def test_a_projection_is_not_sorted_again_for_a_few_rows(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 8)
    model = Model("kohonen", weights=np.arange(30_000.0)[:, None])
    model.classify([[1]])
    assert threads.worthwhile_threads(model._state, 2048) <= 1


def test_a_thread_that_outlives_the_main_one_can_classify_a_large_batch():
    script = """
import threading, numpy as np
from voronoid import Model, threads
threads.worthwhile_threads = lambda *_: 2
model, x = Model("kohonen", weights=np.eye(4)), np.ones((600, 4))
model.classify(x)
def work():
    threading.main_thread().join()
    print(len(model.classify(x).winner))
threading.Thread(target=work).start()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "600\n"
