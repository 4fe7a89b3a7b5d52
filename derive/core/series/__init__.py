"""Asymptotic series, and what they prove about limits and orders of approximation.

``setting`` holds what is known of the parameters. ``scales`` and ``arithmetic`` compute with
series, ``expansion`` finds the series of a term, and ``rules`` reads theorems off it. Nothing here
searches: where the facts do not settle a sign or a condition, an exception names it.
"""
