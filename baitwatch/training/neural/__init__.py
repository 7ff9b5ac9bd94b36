"""The parts that the bert, hybrid, lora and distil recipes share. They need torch."""
