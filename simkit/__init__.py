"""Compare tabletop RPG rules by simulation and exact odds."""
