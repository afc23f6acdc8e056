import copy

from ctxproxy.dialects import DIALECTS
from ctxproxy.dialects.drafts import CONTINUE
from ctxproxy.jsonio import loads
from ctxproxy.testing.model.apis import aws_events
from tests.dialects.cuts import blocks_of, check, cut, outline
from tests.dialects.recordings import corpus
from tests.dialects.wire import Prompt, Step, folded, request

ANTHROPIC = DIALECTS["anthropic"]
MARKER = {"type": "ephemeral"}
BEDROCK_STREAM = "/model/anthropic.claude-opus-5/invoke-with-response-stream"


def marked(body):
    return [block.text for block in blocks_of(ANTHROPIC, body) if "cache_control" in block.part.value]


def graft(stored, body):
    joined = ANTHROPIC.join(body, blocks_of(ANTHROPIC, stored) + blocks_of(ANTHROPIC, body), stored=stored)
    check(ANTHROPIC, joined)
    return joined


def test_a_system_message_moves_behind_the_prompt_that_would_follow_it():
    body = request(ANTHROPIC, Prompt("one", notice="date"), Step("popped"), Prompt("two"))
    assert outline(ANTHROPIC, cut(ANTHROPIC, body, "popped")) == ["one", "two", "date"]


def test_a_system_message_with_no_prompt_before_it_becomes_the_users():
    body = request(ANTHROPIC, Prompt("one"), Step("done"), Prompt("two", notice="date"))
    assert [message["role"] for message in cut(ANTHROPIC, body, "two")["messages"]] == ["user", "assistant", "user"]


def test_stored_system_messages_are_not_sent_to_a_model_that_may_refuse_them():
    stored = request(ANTHROPIC, Prompt("one", notice="date"), Step("done"))
    joined = graft(stored, request(ANTHROPIC, Prompt("two"), model="claude-sonnet-4-5"))
    assert outline(ANTHROPIC, joined) == ["one", "date", "done", "two"]


def test_a_cut_never_leaves_a_prefill():
    body = request(ANTHROPIC, Prompt("one"), Step("done"), Prompt("two"))
    assert outline(ANTHROPIC, cut(ANTHROPIC, body, "two")) == ["one", "done", CONTINUE]


def test_a_marker_on_a_cut_block_moves_to_the_end_of_the_kept_prefix():
    body = request(ANTHROPIC, Prompt("one"), Step("kept"), Prompt("two"), Step("popped"), Prompt("three"))
    body["messages"][3]["content"][0]["cache_control"] = MARKER
    assert marked(cut(ANTHROPIC, body, "two", "popped")) == ["kept"]


def test_a_stored_prefix_has_one_marker_at_its_end():
    stored = request(ANTHROPIC, Prompt("one", picture=True), Step("kept"))
    body = request(ANTHROPIC, Prompt("two", picture=True))
    for each in (stored, body):
        each["messages"][0]["content"][1]["cache_control"] = MARKER
    assert marked(graft(stored, body)) == ["kept", "two"]


def test_a_stored_reference_brings_the_definition_of_its_tool():
    deferred = {"name": "deploy", "defer_loading": True}
    stored = request(ANTHROPIC, Prompt("one"), Step(calls=("a",)), tools=[deferred])
    references = [{"type": "tool_reference", "tool_name": name} for name in ("deploy", "undefined")]
    stored["messages"][-1]["content"][0]["content"] = references
    body = request(ANTHROPIC, Prompt("two"))
    joined = graft(stored, body)
    assert joined["tools"] == [*body["tools"], deferred]
    assert joined["messages"][2]["content"][0]["content"] == references[:1]


def test_a_server_tools_call_and_result_stay_or_go_together():
    body = request(ANTHROPIC, Prompt("one"), Step("found"), Prompt("two"))
    body["messages"][1]["content"][:0] = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
    ]
    blocks = blocks_of(ANTHROPIC, body)
    for gone in blocks[1:3]:
        joined = ANTHROPIC.join(body, [block for block in blocks if block is not gone])
        assert outline(ANTHROPIC, joined) == ["one", "found", "two"]
    stored = copy.deepcopy(body)
    joined = ANTHROPIC.join(body, blocks_of(ANTHROPIC, stored)[:2] + blocks, stored=stored)
    assert outline(ANTHROPIC, joined) == ["one", "one", "other", "other", "found", "two"]


def test_a_server_tool_runs_on_only_while_a_call_beside_it_is_being_answered():
    body = request(ANTHROPIC, Prompt("one"), Step("looking", ("a",)))
    body["messages"][1]["content"].insert(0, {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}})
    assert cut(ANTHROPIC, body) == body
    assert outline(ANTHROPIC, cut(ANTHROPIC, body, "call a")) == ["one", "looking", CONTINUE]


def test_a_fixed_thinking_budget_is_off_while_the_open_loop_has_no_thinking():
    thinking = {"type": "enabled", "budget_tokens": 1024}
    body = request(ANTHROPIC, Prompt("one"), Step(calls=("a",), thinking="hmm"), thinking=thinking)
    assert cut(ANTHROPIC, body)["thinking"] == thinking
    assert cut(ANTHROPIC, body, "hmm")["thinking"] == {"type": "disabled"}


def test_a_compaction_block_is_a_summary():
    [block] = ANTHROPIC.blocks([{"role": "assistant", "content": [{"type": "compaction", "content": "So far"}]}])
    assert (block.kind, block.text) == ("summary", "So far")


def test_bedrocks_binary_stream_folds_like_the_same_events_as_text():
    streams = [exchange for exchange in corpus("anthropic") if exchange.content.startswith(b"event:")]
    assert streams
    for exchange in streams:
        events = [loads(line[5:]) for line in exchange.content.splitlines() if line.startswith(b"data:")]
        content = b"".join(map(aws_events.frame, events))
        assert folded(BEDROCK_STREAM, content) == exchange.fold()
        assert not folded(BEDROCK_STREAM, content[:-3]).complete


def test_a_replay_names_another_model_in_the_path_where_the_body_has_none():
    url, body = ANTHROPIC.standalone(f"https://host{BEDROCK_STREAM}", {"messages": []}, "anthropic.other:0")
    assert (url, body) == ("https://host/model/anthropic.other%3A0/invoke-with-response-stream", {"messages": []})
