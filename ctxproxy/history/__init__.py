"""Where a call belongs in a conversation, and what upstream should see of it. No input or output happens here."""
