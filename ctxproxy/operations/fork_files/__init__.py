"""What a fork needs beyond its snapshot, so that it runs as the original does and writes nothing there."""
