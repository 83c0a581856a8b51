"""`make chaos`: publishes a dump through a storm of faults, and checks the output against `replay`'s."""
