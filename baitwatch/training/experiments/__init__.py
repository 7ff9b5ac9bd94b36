"""Grids of recipes, augmentations, sizes and seeds: planned, run, resumed and compared."""
