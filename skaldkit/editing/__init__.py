"""From a script to an Edit to a video."""
