"""Methods that derive a result from any formula, in steps that the prover checks."""
