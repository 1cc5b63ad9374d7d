"""What a person wants to know beside the predictions: what to label, what to doubt, and why."""
