"""httpx lets the errors of its SOCKS library through as they are."""

import httpx
from socksio import SOCKSError


class Transport(httpx.HTTPTransport):
    def handle_request(self, request: httpx.Request) -> httpx.Response:
        try:
            return super().handle_request(request)
        except SOCKSError as error:
            raise httpx.ProxyError("the proxy does not speak SOCKS5") from error
