"""Bluesky's Jetstream: its frames as events, and a live feed of them into Kafka."""
