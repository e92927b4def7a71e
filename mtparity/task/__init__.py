"""The parity task: supports, thinkers, chains and what can be known about them."""
