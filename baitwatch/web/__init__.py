"""The newsroom's page and the scoring API."""
