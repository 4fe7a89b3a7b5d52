"""Entrywise formulas evaluated to a stated accuracy, by checked rewrites and a precise fallback."""
