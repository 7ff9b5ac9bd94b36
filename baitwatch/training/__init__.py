"""Corpora, recipes, augmentation, evaluation, pseudo-labelling and promotion."""
