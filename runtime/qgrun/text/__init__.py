"""From raw text to model inputs and back. Training and serving both use this package."""
