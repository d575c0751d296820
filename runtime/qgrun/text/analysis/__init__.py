"""What a passage says: tokens, sentences, labels and likely answers."""
