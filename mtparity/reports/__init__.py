"""Tables and figures from run folders. Nothing here needs torch or a checkpoint."""
