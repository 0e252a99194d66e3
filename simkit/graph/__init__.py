"""Rules and sides to one graph of whole-number operations."""
