"""Reads and writes the files of the command line. `reader.open_reader` is the way in for rows of data."""
