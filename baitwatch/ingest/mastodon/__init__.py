"""Mastodon: its statuses, and following an account."""
