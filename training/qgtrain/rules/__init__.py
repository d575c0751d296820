"""Questions made by rules of syntax, as training data that is always grammatical in one way."""
