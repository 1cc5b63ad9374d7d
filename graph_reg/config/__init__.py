"""Settings: how they are written, read from files, and checked."""
