"""Ways to make more training rows, each behind the one interface in `methods`."""
