"""Language detection, normalising, tokens and stems, written once for every stage."""
