"""One function for each workload, of the same name. It rolls a chunk, and gives each figure's values."""
