"""The main job in a few seconds: learn a stream, flag a new class, promote it, and read drift from /metrics.

The data is the UCI Optical Recognition of Handwritten Digits set (Alpaydin and Kaynak, CC BY 4.0), as scikit-learn
ships it. Each row is sent once, so every accuracy is on digits that the model had not seen.
"""

import threading
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

from voronoid import Answers, Candidate
from voronoid_cli.local_server import LocalServer, local_server
from voronoid_client import Client, RemoteModel

HELD_BACK = 4
_BATCH_ROWS = 100
_SHADES = " .:+#"
Rows = NDArray[np.int64]


class _Demo:
    def __init__(self, server: LocalServer, model: RemoteModel) -> None:
        self._server, self._model = server, model
        self._pixels, self._digits = load_digits(return_X_y=True)

    def run(self) -> None:
        rng = np.random.default_rng(0)
        order = rng.permutation(len(self._digits))
        others, new = order[self._digits[order] != HELD_BACK], order[self._digits[order] == HELD_BACK]
        familiar = others[:1000]
        arrival = rng.permutation(np.r_[others[1000:1180], new[:120]])
        afterwards = rng.permutation(np.r_[others[1180:], new[120:]])

        print(f"\n1. Learning from labelled digits, with every {HELD_BACK} held back.")
        self._stream(familiar, learn=True)
        correct, judged = (self._metric(f"voronoid_{name}_answers_total") or 0 for name in ("correct", "judged"))
        print(
            f"\n   Live accuracy from /metrics: {correct / judged:.1%}. Each digit was answered before it was learned."
        )
        settled = self._model.info().latest_event
        print(f"\n2. The labels stop, and {HELD_BACK}s begin to arrive.")
        self._stream(arrival, learn=False)
        print("\n3. The flagged inputs have gathered into candidates.")
        while candidates := self._model.candidates():
            self._review(candidates[0])
        print(f"\n4. More unlabelled digits. The {HELD_BACK}s are now recognised.")
        self._stream(afterwards, learn=False)
        print("\n5. Events since the labels stopped. Candidates may merge, or be covered by a new neuron.\n")
        for event in self._model.events(settled).events:
            subject = event.candidate_id or event.neuron_id
            print(
                f"   at vector {event.observed}: {event.kind} ({event.cause})" + (f", id {subject}" if subject else "")
            )
        print("\n6. From /metrics:\n")
        for line in self._server.metrics_text().splitlines():
            if 'model="digits"' in line and ("slot=" not in line or 'slot="0"' in line):
                print(f"   {line}")

    def _stream(self, rows: Rows, learn: bool) -> None:
        print(f"\n   vectors  accuracy  flagged  {HELD_BACK}s right  {HELD_BACK}s flagged  drift (alarm above 1)")
        parts = np.array_split(rows, round(len(rows) / _BATCH_ROWS))
        printed = threading.Semaphore()

        def batches() -> Iterator[tuple[object, object, Rows]]:
            for part in parts:
                printed.acquire(timeout=10)  # so that the metrics in each line belong to that batch
                yield self._pixels[part], self._digits[part] if learn else None, part

        for answers, part in zip(self._model.stream(batches(), learn=learn), parts, strict=True):
            self._report(answers, self._digits[part])
            printed.release()

    def _report(self, answers: Answers, truth: Rows) -> None:
        right, new = answers.label == truth, truth == HELD_BACK
        new_right, new_flagged = (f"{rows[new].mean():.0%}" if new.any() else "-" for rows in (right, answers.novel))
        vectors, scores = self._metric("voronoid_vectors_total"), self._server.samples("voronoid_drift_score")
        top = max(scores, key=lambda score: score.value, default=None)
        state = ", drifting" if self._metric("voronoid_drifting") else ""
        drift = "not ready" if top is None else f"{top.value:.2f} {top.labels['signal']}{state}"
        shares = f"{right.mean():8.0%}  {answers.novel.mean():7.0%}  {new_right:>8}  {new_flagged:>10}"
        print(f"   {vectors:7.0f}  {shares}  {drift}")

    def _metric(self, name: str) -> float | None:
        return next((sample.value for sample in self._server.samples(name, model="digits")), None)

    def _review(self, candidate: Candidate) -> None:
        """Stands in for a person, by looking up what the candidate's examples really were."""
        examples = self._digits[list(map(int, candidate.example_ids))].tolist()
        digit, count = Counter(examples).most_common(1)[0]
        print(f"\n   Candidate {candidate.id} has {candidate.support} inputs. Its centre:\n")
        for row in candidate.centre.reshape(8, 8):
            print("      " + "".join(_SHADES[round(value / 4)] * 2 for value in row))
        neuron = self._model.promote(candidate.id, label=digit).neuron_id
        print(f"\n   {count} of its {len(examples)} examples are {digit}s. Promoted to neuron {neuron}, label {digit}.")


def run_demo() -> None:
    print("Starting a server. The first start on a machine compiles the kernels, which takes a while.", flush=True)
    with local_server() as server, Client(server.address) as client:
        print(f"gRPC on {server.address}, metrics on {server.metrics_url}")
        # Pixels share one unit, so they need no scaling. The other settings suit a stream of only 1,797 rows.
        model = client.create(
            "digits", "lvq", dim=64, scale="none", flag_rate=0.03, baseline_size=700, drift_window=300
        )
        _Demo(server, model).run()
    print("\nThe server has stopped. Run `voronoid serve` for one of your own.")
