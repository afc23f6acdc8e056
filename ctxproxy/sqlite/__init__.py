"""What all of our SQLite files share: connections, transactions, locks and migrations."""
