"""What may be stored, and what may leave the machine."""
