"""Tactics for a goal that the normal form alone does not settle.

Each chooses rules of ``derive.core.goals`` and their instances. A fault here can only cost a proof.
"""
