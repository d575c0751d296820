"""From a model's output ids to a question that people can read."""
