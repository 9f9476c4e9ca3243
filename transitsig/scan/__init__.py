"""The coarse scan over period, phase and duration."""
