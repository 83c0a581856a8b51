"""Compares models on a dump, and searches their settings."""
