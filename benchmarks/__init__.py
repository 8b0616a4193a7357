"""Speed, accuracy and drift detection, beside the peers. `make bench` runs all; `docs/performance.md` has results."""
