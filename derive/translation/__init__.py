"""Between SymPy and the core's terms.

The way in is trusted, since it says what a claim means: ``formulas``, ``matrices`` and
``statements``. What does not fit is refused with the reason. The way back, ``expressions``, only
words conditions and proposals.
"""
