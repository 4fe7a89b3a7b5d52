"""Tactics for probability: means, laws, inequalities between means, and convergence in law."""
