"""One file: decoding its pictures and its sound, and small copies of it."""
