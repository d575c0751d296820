"""The definer: a small network that finds the words with which a text defines a term."""
