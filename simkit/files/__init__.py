"""Ruleset, bestiary and experiment files to checked objects that remember their place."""
