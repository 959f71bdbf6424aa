"""Many files: their shots, embeddings and features, kept in a Library."""
