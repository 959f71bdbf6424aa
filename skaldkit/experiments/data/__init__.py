"""Data sets: the one type, and every source of it."""
