"""The GPT and its greedy decoder."""
