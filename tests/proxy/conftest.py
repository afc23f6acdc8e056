from tests.support.served import desk, own_server, server, upstream  # noqa: F401
