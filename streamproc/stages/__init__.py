"""The steps from an event to an alert: intake, cascades, predictor, alerts. None knows of Kafka."""
