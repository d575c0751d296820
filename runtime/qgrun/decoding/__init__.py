"""From records to results: prepare, search and finish."""
