"""The question generators of both papers, as configurations over shared parts."""
