"""Trains of transits: the plan, the scan, the posterior, and the p-value."""
