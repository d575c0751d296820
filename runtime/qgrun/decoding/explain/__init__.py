"""A page that shows how a question came about."""
