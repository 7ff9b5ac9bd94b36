"""The stages on many machines, with Kafka between them."""
