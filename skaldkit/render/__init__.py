"""From an Edit to a video."""
