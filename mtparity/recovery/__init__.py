"""Recovering the support without a neural network, and the limits on doing so."""
