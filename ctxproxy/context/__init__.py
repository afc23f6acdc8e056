"""What fills a context, what it costs, and what removing it would save. No input or output happens here."""
