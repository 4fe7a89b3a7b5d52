"""From a file to trees: find the formulas, cut them into chains, and parse each side."""
