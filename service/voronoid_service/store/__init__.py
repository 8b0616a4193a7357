"""Keeps models on disk: the database, what is stored in it, and the thread that commits."""
