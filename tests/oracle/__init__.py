"""A second, slow reading of the language, and random programs on which to compare it with simkit.

Only `compare` imports simkit, and only its public functions, so the two cannot share a bug.
"""
