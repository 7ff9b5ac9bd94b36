"""Rules, message formats and webhook delivery."""
