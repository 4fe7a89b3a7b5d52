"""Tactics for convexity and optima.

``regions`` carries facts from a general point to particular ones, and ``segments`` does the
arithmetic of chords. ``sets`` shows a set to be convex, and ``chords`` a function, by the rules in
``forms``, ``compositions`` and ``curvature``; ``intervals`` works in one variable. ``minima`` and
``equivalents`` use them.
"""
