"""zstd for the store's rows. Most are too short to compress alone, so they start from words that the APIs repeat."""

import threading

import zstandard

# Part of the store's format: rows cannot be read with any other text.
_VOCABULARY = (
    b'{"contents":{"\\u0000l":,"systemInstruction":{"parts":[{"text":"generationConfig":{"thinkingConfig":'
    b'{"candidates":[{"content":{"role":"model","parts":[{"functionCall":{"name":"","args":{"thoughtSignature":"'
    b'"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":,"candidatesTokenCount":,"totalTokenCount":'
    b'{"role":"user","parts":[{"functionResponse":{"id":"","name":"","response":{"output":'
    b'{"id":"chatcmpl-","object":"chat.completion","created":,"choices":[{"index":0,"message":{"role":"assistant",'
    b'"tool_calls":[{"id":"call_","type":"function","function":{"name":"","arguments":"{\\""finish_reason":"stop"}],'
    b'"usage":{"prompt_tokens":,"completion_tokens":,"total_tokens":,"prompt_tokens_details":{"cached_tokens":'
    b'{"role":"tool","tool_call_id":"call_{"id":"resp_","object":"response","status":"completed","output":'
    b'{"type":"reasoning","id":"rs_","summary":[{"type":"summary_text","text":"encrypted_content":'
    b'{"type":"function_call_output","call_id":"call_{"type":"message","id":"msg_","content":[{"type":"output_text",'
    b'[{"type":"input_text","text":"input_tokens_details":"output_tokens_details":{"reasoning_tokens":'
    b'{"model":"claude-","messages":{"\\u0000l":,"system":{"\\u0000s":},"tools":{"\\u0000l":},"max_tokens":,"stream":true}'
    b'{"id":"msg_01","type":"message","role":"assistant","model":"claude-","content":{"\\u0000l":},'
    b'"stop_reason":"end_turn","stop_sequence":null,"usage":{"input_tokens":,"cache_creation_input_tokens":0,'
    b'"cache_read_input_tokens":0,"output_tokens":{"type":"thinking","thinking":"","signature":"'
    b'{"role":"assistant","content":[{"type":"text","text":""},{"type":"tool_use","id":"toolu_01","name":"","input":'
    b'{"command":"{"file_path":"{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_01",'
    b'"content":{"\\u0000s":},"cache_control":{"type":"ephemeral"}}]}'
)
_LEVEL = 7
_QUICK_LEVEL, _QUICK_BYTES = 2, 500_000
"""Long rows get a quicker level, because the store is locked while a row is compressed."""
_MAGIC = b"\x28\xb5\x2f\xfd"


class _Codecs(threading.local):
    def __init__(self) -> None:
        words = zstandard.ZstdCompressionDict(_VOCABULARY, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        self.compressor = zstandard.ZstdCompressor(_LEVEL, words)
        self.quick_compressor = zstandard.ZstdCompressor(_QUICK_LEVEL, words)
        self.decompressor = zstandard.ZstdDecompressor(words)


_codecs = _Codecs()


def compressed(data: bytes) -> bytes:
    compressor = _codecs.quick_compressor if len(data) > _QUICK_BYTES else _codecs.compressor
    return min(data, compressor.compress(data), key=len)


def decompressed(data: bytes) -> bytes:
    """Raises ValueError for damaged data."""
    try:
        return _codecs.decompressor.decompress(data) if data.startswith(_MAGIC) else data
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from error
