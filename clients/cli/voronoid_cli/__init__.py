"""The `voronoid` command."""
