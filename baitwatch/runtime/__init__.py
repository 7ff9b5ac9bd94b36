"""Wires the stages together, on one machine or over Kafka."""
