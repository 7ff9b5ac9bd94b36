"""Baitwatch beside two pipelines that a user could assemble, on the same work in one run."""
