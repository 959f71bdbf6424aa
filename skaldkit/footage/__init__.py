"""From files to shots to embeddings."""

# OpenAI trained its weights with QuickGELU; plain "ViT-B-32" loads them with the wrong activation.
DEFAULT_ENCODER = "ViT-B-32-quickgelu/openai"
