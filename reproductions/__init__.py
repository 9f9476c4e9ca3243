"""The claims of the paper and of the lecture, checked with the code of the package."""
