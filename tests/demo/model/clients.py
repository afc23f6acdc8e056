"""A small conversation through each official SDK, behind one interface."""

import json
from dataclasses import dataclass

import anthropic
import openai
from google import genai
from google.genai import types

KEY = "made-up-key"
SYSTEM = "Be brief. " * 2000
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}


@dataclass
class Reply:
    text: str
    calls: list
    prompt_tokens: int
    cached_tokens: int


class Client:
    def __init__(self, url, stream):
        self.url, self.stream, self.history = url, stream, []

    def say(self, prompt):
        self.history.append({"role": "user", "content": prompt})
        return self.send()


class Anthropic(Client):
    api, error = "anthropic", anthropic.APIStatusError

    def send(self):
        request = {
            "model": "claude-opus-5-6",
            "max_tokens": 100,
            "system": SYSTEM,
            "tools": [{"name": "bash", "input_schema": SCHEMA}],
            "messages": self.history,
            "cache_control": {"type": "ephemeral"},
        }
        with anthropic.Anthropic(base_url=self.url, api_key=KEY, max_retries=0) as sdk:
            if self.stream:
                with sdk.messages.stream(**request) as events:
                    message = events.get_final_message()
            else:
                message = sdk.messages.create(**request)
        content = [block.model_dump(exclude_none=True) for block in message.content]
        anthropic.types.Message.model_validate(message.model_dump(exclude_none=True))
        self.history.append({"role": "assistant", "content": content})
        self._calls = [block for block in message.content if block.type == "tool_use"]
        usage = message.usage
        return Reply(
            "".join(block.text for block in message.content if block.type == "text"),
            [(call.name, call.input) for call in self._calls],
            usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
            usage.cache_read_input_tokens,
        )

    def answer(self, *results):
        pairs = zip(self._calls, results, strict=True)
        return self.say([{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in pairs])


class Chat(Client):
    api, error = "openai-chat", openai.APIStatusError

    def send(self):
        request = {
            "model": "gpt-5.5",
            "messages": [{"role": "system", "content": SYSTEM}, *self.history],
            "tools": [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA, "strict": True}}],
        }
        with strict_openai(self.url) as sdk:
            if self.stream:
                with sdk.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
                    completion = events.get_final_completion()
            else:
                completion = sdk.chat.completions.create(**request)
        message, usage = completion.choices[0].message, completion.usage
        self.history.append(message.model_dump(exclude_none=True))
        self._calls = message.tool_calls or []
        calls = [(call.function.name, json.loads(call.function.arguments)) for call in self._calls]
        return Reply(message.content or "", calls, usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens)

    def answer(self, *results):
        for call, text in zip(self._calls, results, strict=True):
            self.history.append({"role": "tool", "tool_call_id": call.id, "content": text})
        return self.send()


class Responses(Client):
    api, error = "openai-responses", openai.APIStatusError

    def send(self):
        request = {
            "model": "gpt-6",
            "instructions": SYSTEM,
            "input": self.history,
            "tools": [{"type": "function", "name": "bash", "parameters": SCHEMA, "strict": False}],
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        with strict_openai(self.url) as sdk:
            if self.stream:
                with sdk.responses.stream(**request) as events:
                    response = events.get_final_response()
            else:
                response = sdk.responses.create(**request)
        self.history += [item.model_dump(exclude_none=True, warnings=False) for item in response.output]
        self._calls = [item for item in response.output if item.type == "function_call"]
        calls, usage = [(call.name, json.loads(call.arguments)) for call in self._calls], response.usage
        return Reply(response.output_text, calls, usage.input_tokens, usage.input_tokens_details.cached_tokens)

    def answer(self, *results):
        for call, text in zip(self._calls, results, strict=True):
            self.history.append({"type": "function_call_output", "call_id": call.call_id, "output": text})
        return self.send()


class Gemini(Client):
    api, error = "gemini", genai.errors.APIError

    def say(self, prompt):
        self.history.append(types.UserContent(prompt))
        return self.send()

    def send(self):
        request = {
            "model": "gemini-3-pro",
            "contents": self.history,
            "config": {
                "system_instruction": SYSTEM,
                "tools": [{"function_declarations": [{"name": "bash", "parameters_json_schema": SCHEMA}]}],
                "thinking_config": {"include_thoughts": True},
            },
        }
        with genai.Client(api_key=KEY, http_options={"base_url": self.url}) as sdk:
            models = sdk.models
            chunks = (
                [*models.generate_content_stream(**request)] if self.stream else [models.generate_content(**request)]
            )
        parts = [part for chunk in chunks for part in chunk.parts]
        self.history.append(types.ModelContent(parts))
        self._calls = [part.function_call for part in parts if part.function_call]
        usage = chunks[-1].usage_metadata
        return Reply(
            "".join(part.text for part in parts if part.text and not part.thought),
            [(call.name, call.args) for call in self._calls],
            usage.prompt_token_count,
            usage.cached_content_token_count or 0,
        )

    def answer(self, *results):
        pairs = zip(self._calls, results, strict=True)
        return self.say(
            [types.Part.from_function_response(name=c.name, response={"output": text}) for c, text in pairs]
        )


def strict_openai(url):
    """Validates every answer and event against the SDK's types."""
    return openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0, _strict_response_validation=True)


CLIENTS = [Anthropic, Chat, Responses, Gemini]
