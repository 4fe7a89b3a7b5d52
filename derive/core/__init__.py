"""All that a proof trusts."""
