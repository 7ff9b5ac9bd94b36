"""X: its payloads, and following it through tweepy."""
