"""From readings to rulings: is a relation a claim at all, and does it hold?"""
