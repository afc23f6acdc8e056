from tests.support.served import desk, own_server, server, upstream  # noqa: F401
from tests.support.surroundings import names  # noqa: F401
