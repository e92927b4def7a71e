"""Typed, checked settings. Nothing here imports torch, so bad input is rejected at once."""
