"""Single events: the matched filter for one transit, and what the star makes without a planet."""
