"""What users call from Python. Each command is one of these functions first."""
