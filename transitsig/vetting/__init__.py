"""Tests of a candidate."""
