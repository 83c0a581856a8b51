"""The mathematics of PEG. It knows nothing of streams."""
