"""Bluesky: its payloads, author feeds and Jetstream."""
