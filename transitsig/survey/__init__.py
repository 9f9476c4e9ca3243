"""Many searches: batches, injections and their summaries."""
