"""The model format, scoring and explanations. Never imports torch."""
