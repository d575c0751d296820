"""Training the annotator on the labels of a spaCy pipeline."""
