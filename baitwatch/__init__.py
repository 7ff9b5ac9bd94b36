"""Baitwatch labels news posts clickbait or legitimate."""

__version__ = "0.1.0"
