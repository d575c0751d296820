"""Wrong choices for multiple-choice questions."""
