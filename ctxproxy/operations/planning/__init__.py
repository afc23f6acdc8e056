"""What the operations share: a plan, its warnings, its text, and carrying it out."""
