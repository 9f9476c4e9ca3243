"""Which hypothesis wins for a signal, and the tests that a person reads."""
