"""From documents to a quiz: its best questions, their wrong choices, and its files."""
