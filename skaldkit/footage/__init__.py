"""From files to shots to embeddings."""
