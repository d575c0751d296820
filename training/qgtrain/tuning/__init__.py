"""Fine-tuning a trained model on a little data, without losing what it knew."""
