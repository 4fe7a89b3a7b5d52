"""Rules for a goal that the normal form alone does not settle.

Each rule takes a goal, and says whether it could reduce it to other goals and prove those.
"""
