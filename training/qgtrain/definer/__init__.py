"""Training the definer, on paragraphs in which the definition of each term is marked."""
