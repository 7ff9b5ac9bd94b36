"""Invented outlets, posts and pages, run through the real product."""
