"""The LVQ rules against R's `class` package."""

import shutil
import subprocess

import numpy as np
import pytest

from voronoid import Model

# `class` draws its rows at random and lowers its rate within a call, so it is given one row a call. OLVQ1 keeps its
# rates only within a call, so there the draw is replaced.
SCRIPT = """
if (!requireNamespace("class", quietly = TRUE)) quit(status = 3)
data <- as.matrix(read.csv("data.csv", header = FALSE))
x <- data[-(1:9), -1]; cl <- factor(data[-(1:9), 1])
start <- list(x = data[1:9, -1], cl = factor(data[1:9, 1]))
by_row <- function(rule, ...) {
    book <- start
    for (i in seq_len(nrow(x))) book <- rule(x[i, , drop = FALSE], cl[i], book, niter = 1, alpha = 0.05, ...)
    book
}
olvq1 <- class::olvq1
environment(olvq1) <- list2env(list(sample = function(n, ...) seq_len(n)), parent = asNamespace("class"))
books <- list(
    lvq1 = by_row(class::lvq1),
    olvq1 = olvq1(x, cl, start, niter = nrow(x), alpha = 0.05),
    lvq2.1 = by_row(class::lvq2, win = 0.25),
    lvq3 = by_row(class::lvq3, win = 0.25, epsilon = 0.2)
)
for (rule in names(books)) write.table(books[[rule]]$x, rule, row.names = FALSE, col.names = FALSE)
"""

LABELS = np.arange(609) % 3
X = np.random.default_rng(0).normal(np.eye(3, 4)[LABELS] * 2).astype(np.float32)  # the first nine are the codebook


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not shutil.which("Rscript"):
        pytest.skip("Rscript is not installed")
    folder = tmp_path_factory.mktemp("r")
    np.savetxt(folder / "data.csv", np.column_stack([LABELS, X]), delimiter=",")
    (folder / "rules.R").write_text(SCRIPT)
    done = subprocess.run(["Rscript", "--vanilla", "rules.R"], cwd=folder, capture_output=True, text=True)
    if done.returncode == 3:
        pytest.skip("R's class package is not installed")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.parametrize(
    ("rule", "settings"),
    [("lvq1", {}), ("olvq1", {}), ("lvq2.1", {"window": 0.25}), ("lvq3", {"window": 0.25, "epsilon": 0.2})],
)
def test_the_codebook_ends_where_it_does_in_r(folder, rule, settings):
    model = Model("lvq", rule=rule, weights=X[:9], weight_labels=LABELS[:9], learning_rate=0.05, **settings)
    model.learn(X[9:], LABELS[9:])
    assert abs(model.weights - X[:9]).max() > 0.1
    np.testing.assert_allclose(model.weights, np.loadtxt(folder / rule), atol=1e-5)
