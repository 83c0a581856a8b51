"""What travels: events in, packets between the stages, results out."""
