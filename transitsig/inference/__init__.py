"""From a peak to a Bayes factor and a fitted transit."""
