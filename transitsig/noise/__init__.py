"""The noise model: from a light curve to event tables."""
