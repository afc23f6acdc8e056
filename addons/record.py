"""Loads ctxproxy into a stock mitmproxy that is installed beside it: `mitmdump -s addons/record.py`."""

from ctxproxy.proxy.stock import Ctxproxy

addons = [Ctxproxy()]
