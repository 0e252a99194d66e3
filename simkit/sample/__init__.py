"""Graph to tallies."""
