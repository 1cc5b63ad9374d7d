"""What every other package stands on: errors, import paths and seeds."""
