"""Objects whose values come with errors: their distributions, distances, summaries and the adapter."""
