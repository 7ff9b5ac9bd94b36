"""Fetches articles, and joins each post to its article and features."""
