"""The commands that work on a server's models. Each imports what it needs when it runs, and none loads Numba."""
