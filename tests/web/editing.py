def drop_thinking(agent):
    """As an agent must once it has edited its history, since signed thinking is bound to what came before it."""
    for item in agent.history:
        item["content"] = [block for block in item["content"] if block["type"] != "thinking"]
