"""`ctxproxy demo`: a small agent, and the story that it plays with the scripted model."""
