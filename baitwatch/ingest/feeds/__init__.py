"""RSS and Atom: their entries, and following a feed."""
