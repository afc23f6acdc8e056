import pytest

from ctxproxy.dialects import DIALECTS


@pytest.fixture(params=list(DIALECTS), scope="module")
def dialect(request):
    return DIALECTS[request.param]
