"""From files, tables and arrays to a light curve. `sources` calls the others in order."""
