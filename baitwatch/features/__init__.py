"""Pure functions of a post and its article: no I/O, no clock, no fitting on the batch."""
