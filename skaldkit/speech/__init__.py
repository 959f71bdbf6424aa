"""Speaking a script, finding its sentences in a recording, and hearing what footage says."""
