"""Tactics for limits, orders of approximation, and what else depends on the points near one.

``asking`` runs the core's series under a prover, and supplies the signs and conditions that it
lacks. ``values`` finds limits, ``nearby`` puts closed forms under limits and derivatives, and
``approximation`` proves orders and Lagrange's form of the remainder.
"""
