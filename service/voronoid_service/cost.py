"""Which batches are so cheap that they may run on the event loop, where they hold up every other call.

Work is estimated in products of the fast search, for the dearest rows that the settings allow.
"""

from voronoid_service.served import Served

# Below both, a batch takes about as long as the hop to a thread would. The first also bounds what a row costs
# whatever its width, which is most under the adaptive rule: about 2 microseconds.
BRIEF_ROWS = 256
_BRIEF_PRODUCTS = 4_000_000
BRIEF_ENTRIES = 4 * BRIEF_ROWS  # ids and labels

# For each feature of one neuron:
_EXACT = 16  # its exact distance
_MOVE = 48  # moving it, and indexing it again
_NARROWEST = 16  # fewer features make neither any cheaper

_MONITORING_NEURONS = 128  # what monitoring a row costs, in neurons searched
_ADAPTIVE_DISTANCES = 32  # a row's neighbours and the profiles of their labels, in exact distances


def is_brief(served: Served, rows: int, *, learn: bool, observe: bool) -> bool:
    if rows > BRIEF_ROWS or not served.idle:  # what a busy model shows may be stale by the batch's turn
        return False
    info, settings = served.info, served.info.settings
    if observe and rows >= served.model.rows_until_baseline_step():
        return False  # that row runs k-means++ and an eigendecomposition, or sets the thresholds
    if learn and settings.start == "pca" and info.neurons < settings.max_neurons:
        return False  # the row that fills the map runs an SVD
    searched, dear = info.neurons + _MONITORING_NEURONS, 0
    if settings.allow_missing:  # a row with a gap has no bounds
        dear += searched * _EXACT
    if settings.rule == "adaptive":
        dear += _ADAPTIVE_DISTANCES * _EXACT
    if learn and settings.learn_relevance:  # a new index every max(32, dim) rows comes to a second search
        searched += info.neurons
    if learn and (settings.kind == "som" or (settings.update_every or 1) > 1):  # one row may move every neuron
        dear += info.neurons * _MOVE
    return rows * (searched * settings.dim + dear * max(settings.dim, _NARROWEST)) <= _BRIEF_PRODUCTS
