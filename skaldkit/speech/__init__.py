"""Speaking a script, and finding its sentences in a recording."""
