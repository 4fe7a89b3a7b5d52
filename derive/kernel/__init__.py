"""The trusted prover."""
