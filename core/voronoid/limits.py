"""Limits of the library, each well above real use."""

MAX_DIM = 16_384
MAX_NEURONS = 262_144
MAX_WEIGHTS = 2**28  # max_neurons * dim: 1 GiB of float32
MAX_LABELS = 65_536
MAX_TEXT_LENGTH = 256  # characters in a label or an id
MAX_STATE_BYTES = 4 * MAX_WEIGHTS + 2**28  # a model file, unpacked
