"""The one compiled function, and all that it calls."""
