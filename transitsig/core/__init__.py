"""What every stage shares: the light curve, the star, an ephemeris and the settings."""
