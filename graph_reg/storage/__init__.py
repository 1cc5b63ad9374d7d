"""Files: how they are written safely, and the format of checkpoints."""
