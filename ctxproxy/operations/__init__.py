"""What changes a session or its files, a file for each."""
