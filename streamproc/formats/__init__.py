"""Dumps: files of events."""
