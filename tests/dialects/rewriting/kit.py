"""What the tests of call rewriting share."""

OLD = "/home/zoë/app"
NEW = '/forks/"one"\\app'


def in_pieces(content, rng):
    """Short and long pieces, some empty."""
    position = 0
    while position < len(content):
        length = rng.choice((0, 1, 2, 7, 60, 500, 5000))
        yield content[position : position + length]
        position += length


def mapped(value, rewrite):
    if isinstance(value, dict):
        return {rewrite(key): mapped(entry, rewrite) for key, entry in value.items()}
    if isinstance(value, list):
        return [mapped(entry, rewrite) for entry in value]
    return rewrite(value) if isinstance(value, str) else value


def relocate(text):
    return text.replace(OLD, NEW)


def arguments_of(dialect, answer):
    return [block.arguments for block in dialect.blocks(dialect.answer_items(answer.body)) if block.kind == "call"]
