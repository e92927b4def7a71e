"""Algorithm 1: boosting over many thinkers, on numpy and scipy alone."""
