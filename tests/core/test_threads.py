from concurrent.futures import ThreadPoolExecutor

from tests.core.snapshots import differences, reloaded, snapshot
from tests.core.story import LABELS, X, new_model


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
