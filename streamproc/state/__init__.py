"""What the stages remember, and how it reaches the disk."""
