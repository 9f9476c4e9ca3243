"""From files, tables and arrays to a light curve. `io.sources` calls these in order."""
