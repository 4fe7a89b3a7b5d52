"""From trees to SymPy terms, once for each plausible reading."""
