"""The untrusted part of checking: it chooses what to try, and the trusted parts judge."""
