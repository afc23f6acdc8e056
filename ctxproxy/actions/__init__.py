"""What ctxproxy does. The terminal, the proxy and the chat commands all call these, and show the same plans."""
