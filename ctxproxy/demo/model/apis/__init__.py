"""The wire APIs, told apart by path."""

from ctxproxy.demo.model.apis.anthropic import AnthropicExchange
from ctxproxy.demo.model.apis.base import Exchange

_EXCHANGES: list[type[Exchange]] = [AnthropicExchange]


def exchange_for(path: str) -> type[Exchange] | None:
    return next((exchange for exchange in _EXCHANGES if exchange.paths.search(path)), None)
