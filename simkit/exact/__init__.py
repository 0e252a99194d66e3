"""Graph to fractions."""
