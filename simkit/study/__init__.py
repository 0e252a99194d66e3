"""Variants, sweeps, intervals, claims, pins and tuning."""
