"""Postgres: the embedded server and every SQL statement."""
