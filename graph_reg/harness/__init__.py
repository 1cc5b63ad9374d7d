"""What runs around a method: evaluation, checkpoints, and checks before training."""
