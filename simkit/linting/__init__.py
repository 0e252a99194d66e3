"""Finds rules that are legal but probably wrong."""
