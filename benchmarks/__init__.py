"""Speed and memory, beside the peers. `make bench` runs them all; `docs/performance.md` has the method."""
