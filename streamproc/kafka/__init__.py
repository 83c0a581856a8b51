"""Runs the stages on Kafka, under Faust."""
