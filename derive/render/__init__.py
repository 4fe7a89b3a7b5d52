"""Text, LaTeX and HTML for formulas, verdicts and derivations."""
