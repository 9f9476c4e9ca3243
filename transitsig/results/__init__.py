"""The tables of a search, and the files that hold them."""
