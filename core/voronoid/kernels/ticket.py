"""What is kept of a row's answer until its label arrives, be that at once or much later."""

from voronoid.kernels.arrays import record_type

CHOICES = 6
"""The most labels that the adaptive rule weighs for one row."""

SCORES = 8
VOTE, NEARNESS, FRESHNESS, FREQUENCY, RECENCY, CENTROID, GAUSSIAN, LINEAR = range(SCORES)

TICKET = record_type(
    answer="i4",
    label="i4",  # the one it was last taught with
    judged="?",  # whether the answer has been compared with a label
    taught="?",  # whether the vector has been learned, with a label or without
    born_slot="i4",  # the neuron that the row became
    born_id="i8",
    # The adaptive rule's ballot.
    odds="f4",  # the logarithm of the odds that the mixer gave its answer
    choices="i4",
    labels=("i4", (CHOICES,)),
    scores=("f4", (CHOICES, SCORES)),
)
