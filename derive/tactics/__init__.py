"""The search for a proof. Nothing here is trusted: it chooses which rules of the core to call."""
