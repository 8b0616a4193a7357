"""Limits of the library, each well above real use."""

MAX_DIM = 16_384
MAX_NEURONS = 262_144
MAX_WEIGHTS = 2**28  # max_neurons * dim: 1 GiB of float32
MAX_DEFERRED_WEIGHTS = 2**26  # the same where corrections are gathered, in float64
MAX_PROFILED_WEIGHTS = 2**23  # labels * dim for which the adaptive rule keeps profiles
MAX_LABELS = 65_536
MAX_TEXT_LENGTH = 256  # characters in a label, an id or a feature's name
MAX_PENDING = 10_000_000  # rows that wait for labels
MAX_PENDING_BYTES = 2**30
MAX_STATE_BYTES = 3 * 2**30  # a model file, unpacked
