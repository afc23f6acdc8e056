import pytest

from ctxproxy.dialects import DIALECTS
from ctxproxy.dialects.gemini.signatures import DUMMY
from ctxproxy.jsonio import dumps
from tests.dialects.cuts import blocks_of, check, cut, outline
from tests.dialects.recordings import recording
from tests.dialects.wire import STREAM_PATHS, Prompt, Step, folded, request, sse

GEMINI = DIALECTS["gemini"]
STORY = (Prompt("one"), Step(calls=("a", "b")), Step("done"), Prompt("two"))


def chunk(*parts, **candidate):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **candidate}]}


def parts_of(answer):
    [content] = GEMINI.answer_items(answer.body)
    return content["parts"]


def signatures(body):
    return [block.part.value.get("thoughtSignature") for block in blocks_of(GEMINI, body) if block.kind == "call"]


def test_a_step_that_lost_its_signed_call_gets_the_dummy():
    assert signatures(cut(GEMINI, request(GEMINI, *STORY), "call a")) == [DUMMY]


def test_an_unsigned_step_gets_the_dummy_only_if_its_turn_is_reopened():
    body = request(GEMINI, *STORY, Step("popped"), Prompt("three"))
    del body["contents"][1]["parts"][0]["thoughtSignature"]
    assert signatures(cut(GEMINI, body, "two", "popped")) == [None, None]
    assert signatures(cut(GEMINI, body, "done", "two", "popped", "three")) == [DUMMY, None]


def test_a_prompt_after_results_that_we_changed_is_a_content_of_its_own():
    body = request(GEMINI, *STORY[:2])
    body["contents"][2]["parts"].append({"text": "merged"})
    assert cut(GEMINI, body) == body
    assert [len(content["parts"]) for content in cut(GEMINI, body, "result b")["contents"]] == [1, 2, 2, 1]


def test_a_call_that_joins_the_model_s_opening_words_gets_the_user_before_it():
    body = request(GEMINI, *STORY)
    body["contents"].insert(0, {"role": "model", "parts": [{"text": "hello"}]})
    assert cut(GEMINI, body) == body
    assert [content["role"] for content in cut(GEMINI, body, "one")["contents"][:3]] == ["user", "model", "user"]


def test_calls_without_ids_pair_by_name_and_order():
    calls = [{"function_call": {"name": name}} for name in "fgf"]
    results = [{"function_response": {"name": name, "response": {"n": n}}} for n, name in enumerate("fgf")]
    contents = [{"role": role, "parts": parts} for role, parts in [("model", calls), ("user", results)]]
    body = {"contents": [{"parts": {"text": "one"}}, *contents]}
    joined = GEMINI.join(body, [b for b in blocks_of(GEMINI, body) if (b.kind, b.name) != ("call", "g")])
    assert joined["contents"][2]["parts"] == [results[0], results[2]]
    assert [block.text for block in blocks_of(GEMINI, joined)[-2:]] == ['{"n":0}', '{"n":2}']


def test_a_side_call_of_gemini_cli_has_the_ids_of_the_main_call():
    main, side = (recording("gemini-side-calls")[line].request for line in (1, 2))
    assert "write_file__" in str(side) and "write_file__" not in str(main)
    ids = [[block.call_id for block in blocks_of(GEMINI, body) if block.call_id] for body in (main, side)]
    assert ids[0] == ids[1] != []


def test_a_result_takes_its_calls_spelling_of_the_id():
    stored, body = request(GEMINI, *STORY), request(GEMINI, *STORY)
    body["contents"][2]["parts"][0]["functionResponse"]["id"] = "read__a"
    joined = GEMINI.join(body, blocks_of(GEMINI, stored)[:3] + blocks_of(GEMINI, body)[3:], stored=stored)
    check(GEMINI, joined)
    assert joined == stored


@pytest.mark.parametrize("wrapper", ["request", "generateContentRequest"])
def test_a_cut_reaches_inside_an_envelope(wrapper):
    body = {"model": "g", wrapper: request(GEMINI, *STORY, session_id="s")}
    assert cut(GEMINI, body, "two") == {"model": "g", wrapper: cut(GEMINI, body[wrapper], "two")}
    assert outline(GEMINI, body)[0] == "one"
    assert (GEMINI.system_text(body), list(GEMINI.tools(body))) == ("Be brief.", ["read"])


def test_cached_content_is_history_that_we_cannot_see():
    assert GEMINI.holds_history_elsewhere({"cachedContent": "cachedContents/1", "contents": []})
    assert not GEMINI.holds_history_elsewhere(request(GEMINI, *STORY))


def test_streamed_text_folds_into_one_part_in_every_framing():
    chunks = [
        *(chunk({"text": letter, "thought": True}) for letter in "hm"),
        *(chunk({"text": letter}) for letter in "hi"),
        chunk({"text": "", "thoughtSignature": "s"}, finishReason="STOP"),
    ]
    answer = folded(STREAM_PATHS["gemini"], sse(*chunks))
    assert answer.complete
    assert parts_of(answer) == [{"text": "hm", "thought": True}, {"text": "hi", "thoughtSignature": "s"}]
    assert answer == folded("/v1internal:streamGenerateContent?alt=sse", sse(*({"response": c} for c in chunks)))
    array = dumps(chunks, indent=True)
    assert answer == folded("/v1beta/models/g:streamGenerateContent", array)
    cut_off = folded("/v1beta/models/g:streamGenerateContent", array[:-20])
    assert not cut_off.complete and parts_of(cut_off)[1] == {"text": "hi"}


def test_a_bare_error_at_the_end_of_a_stream_is_read():
    content = sse(chunk({"text": "hi"})) + dumps({"error": {"code": 500, "message": "Busy"}}, indent=True)
    answer = folded(STREAM_PATHS["gemini"], content)
    assert (answer.complete, answer.error) == (False, "Busy")


def test_streamed_arguments_fold_into_one_call():
    pieces = [
        {"jsonPath": "$.path", "stringValue": "a.", "willContinue": True},
        {"jsonPath": "$.path", "stringValue": "txt"},
        {"jsonPath": "$.spans[0].start", "numberValue": 0},
    ]
    content = sse(
        chunk({"functionCall": {"name": "read", "willContinue": True}, "thoughtSignature": "s"}),
        *(chunk({"functionCall": {"partialArgs": [piece], "willContinue": True}}) for piece in pieces),
        chunk({"functionCall": {}}, finishReason="STOP"),
    )
    call = {"name": "read", "args": {"path": "a.txt", "spans": [{"start": 0}]}}
    assert parts_of(folded(STREAM_PATHS["gemini"], content)) == [{"functionCall": call, "thoughtSignature": "s"}]
