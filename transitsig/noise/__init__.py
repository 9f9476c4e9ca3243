"""A star's noise: bins, outliers, the spectrum and the inverse covariance."""
