"""Turns each platform's payloads, from a file or a live source, into posts."""
