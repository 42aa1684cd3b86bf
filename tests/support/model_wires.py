"""The providers' wire formats, as the scripted model reads and writes them."""

import json


def wire_at(path):
    ends = {"/messages": Anthropic, "/completions": Chat, "/responses": Responses}
    return next((wire for end, wire in ends.items() if path.split("?")[0].endswith(end)), Google)()


def _text(content):
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def _json(call):
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


class Anthropic:
    name = "anthropic"

    def read(self, body):
        messages = []
        for message in body["messages"]:
            content = message["content"]
            if message["role"] != "user" or isinstance(content, str):
                messages.append((message["role"], _text(content).strip()))
                continue
            for part in content:
                is_result = part["type"] == "tool_result"
                messages.append(
                    ("tool", _text(part["content"])) if is_result else ("user", part["text"])
                )
        return _text(body.get("system")), [tool["name"] for tool in body.get("tools", ())], messages

    def whole(self, model, reply):
        content = [{"type": "text", "text": reply.text}] * bool(reply.text) + [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
            for call in reply.calls
        ]
        stop = "max_tokens" if reply.too_long else "tool_use" if reply.calls else "end_turn"
        stop = "refusal" if reply.filtered else stop
        usage = {"input_tokens": reply.usage[0], "output_tokens": reply.usage[1]}
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": model}
        return head | {"content": content, "stop_reason": stop, "usage": usage}

    def stream(self, model, reply):
        whole = self.whole(model, reply)
        start = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
        yield {"type": "message_start", "message": whole | start}
        texts = [reply.text] * bool(reply.text) + [_json(call) for call in reply.calls]
        for index, (block, text) in enumerate(zip(whole["content"], texts, strict=True)):
            is_text = block["type"] == "text"
            empty = block | ({"text": ""} if is_text else {"input": {}})
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            kind, key = ("text_delta", "text") if is_text else ("input_json_delta", "partial_json")
            for half in _halves(text):
                delta = {"type": kind, key: half}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        if not reply.cut:
            delta, usage = {"stop_reason": whole["stop_reason"]}, {"output_tokens": reply.usage[1]}
            yield {"type": "message_delta", "delta": delta, "usage": usage}
            yield {"type": "message_stop"}

    def failure(self, failure):
        status, kind, message = {
            "rate_limit": (429, "rate_limit_error", "Too many requests."),
            "overloaded": (529, "overloaded_error", "Overloaded"),
            "no_credit": (400, "invalid_request_error", "Your credit balance is too low."),
            "overflow": (400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
            "bad_key": (401, "authentication_error", "invalid x-api-key"),
            "unknown_model": (404, "not_found_error", "model: unknown"),
            "rejected": (400, "invalid_request_error", "The request is not valid."),
        }[failure.kind]
        return status, {"type": "error", "error": {"type": kind, "message": message}}


class Chat:
    name = "chat"

    def read(self, body):
        said = [(message["role"], _text(message.get("content"))) for message in body["messages"]]
        return *_system_and_tools(said, [t["function"] for t in body.get("tools", ())]), _talk(said)

    def whole(self, model, reply):
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": _json(c)}}
            for c in reply.calls
        ]
        message = {"role": "assistant", "content": reply.text or None, "tool_calls": calls or None}
        finish = "length" if reply.too_long else "tool_calls" if calls else "stop"
        read, written = reply.usage
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": read,
                "prompt_tokens_details": {"cached_tokens": reply.cached},
                "completion_tokens": written,
                "total_tokens": read + written,
            },
        }

    def stream(self, model, reply):
        whole = self.whole(model, reply)
        (choice,) = whole["choices"]
        empty = whole | {"object": "chat.completion.chunk", "choices": [], "usage": None}

        def chunk(finish=None, **delta):
            return empty | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        for half in filter(None, _halves(reply.text)):
            yield chunk(role="assistant", content=half)
        for index, call in enumerate(choice["message"]["tool_calls"] or ()):
            first, second = _halves(call["function"]["arguments"])
            start = {"index": index, "function": call["function"] | {"arguments": first}}
            yield chunk(tool_calls=[call | start])
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": second}}])
        if not reply.cut:
            yield chunk(None if reply.no_finish_reason else choice["finish_reason"])
            yield empty | {"usage": whole["usage"]}
            yield "[DONE]"

    def failure(self, failure):
        status, kind, code = {
            "rate_limit": (429, "requests", "rate_limit_exceeded"),
            "overloaded": (503, "server_error", "server_is_overloaded"),
            "no_credit": (429, "insufficient_quota", "insufficient_quota"),
            "overflow": (400, "invalid_request_error", "context_length_exceeded"),
            "bad_key": (401, "invalid_request_error", "invalid_api_key"),
            "unknown_model": (404, "invalid_request_error", "model_not_found"),
            "rejected": (400, "invalid_request_error", None),
            "retired": (410, "invalid_request_error", None),
        }[failure.kind]
        return status, {"error": {"message": failure.kind, "type": kind, "code": code}}


class Responses(Chat):
    name = "responses"

    def read(self, body):
        said = [("system", body.get("instructions") or "")]
        for item in body["input"]:
            if item.get("type") == "function_call_output":
                said.append(("tool", _text(item["output"])))
            elif (role := item.get("role", "assistant")) != "assistant" or said[-1][0] != role:
                said.append((role, _text(item.get("content"))))
        return *_system_and_tools(said, body.get("tools", ())), _talk(said)

    def whole(self, model, reply):
        text = {"type": "output_text", "text": reply.text, "annotations": []}
        output = [{"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}]
        output = output * bool(reply.text) + [
            {"type": "function_call", "id": f"fc_{c.id}", "call_id": c.id, "name": c.name}
            | {"arguments": _json(c)}
            for c in reply.calls
        ]
        read, written = reply.usage
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": model,
            "status": "incomplete" if reply.too_long else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if reply.too_long else None,
            "output": output,
            "usage": {
                "input_tokens": read,
                "output_tokens": written,
                "total_tokens": read + written,
            },
        }

    def stream(self, model, reply):
        whole = self.whole(model, reply)
        start = {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
        yield {"type": "response.created", "response": whole | start}
        if reply.error_code:
            failed = {"status": "failed", "error": {"code": reply.error_code, "message": "No."}}
            yield {"type": "response.failed", "response": whole | failed}
            return
        for index, item in enumerate(whole["output"]):
            is_text, place = item["type"] == "message", {"output_index": index}
            empty = item | ({"content": []} if is_text else {"arguments": ""})
            yield {"type": "response.output_item.added", "item": empty} | place
            kind = "output_text" if is_text else "function_call_arguments"
            for half in _halves(reply.text if is_text else item["arguments"]):
                delta = {"item_id": item["id"], "content_index": 0, "delta": half}
                yield {"type": f"response.{kind}.delta"} | delta | place
            yield {"type": "response.output_item.done", "item": item} | place
        if not reply.cut:
            yield {"type": f"response.{whole['status']}", "response": whole}


def _system_and_tools(said, tools):
    system = "\n".join(text for role, text in said if role in ("system", "developer"))
    return system, [tool["name"] for tool in tools]


def _talk(said):
    return [message for message in said if message[0] not in ("system", "developer")]


class Google:
    name = "google"

    def read(self, body):
        messages = []
        for content in body["contents"]:
            if content["role"] == "model":
                messages.append(("assistant", _text(content["parts"]).strip()))
                continue
            for part in content["parts"]:
                if result := part.get("functionResponse"):
                    messages.append(("tool", *result["response"].values()))
                else:
                    messages.append(("user", part["text"]))
        tools = [f["name"] for tool in body.get("tools", ()) for f in tool["functionDeclarations"]]
        return _text(body.get("systemInstruction", {}).get("parts")), tools, messages

    def whole(self, model, reply):
        parts = [{"text": reply.text}] * (bool(reply.text) or not reply.calls) + [
            {"functionCall": {"name": call.name, "args": call.arguments}} for call in reply.calls
        ]
        finish = "MAX_TOKENS" if reply.too_long else "STOP"
        finish = "MALFORMED_FUNCTION_CALL" if reply.dropped_call else finish
        read, written = reply.usage
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}],
            "usageMetadata": {"promptTokenCount": read, "candidatesTokenCount": written},
            "modelVersion": model,
        }

    def stream(self, model, reply):
        whole = self.whole(model, reply)
        (candidate,) = whole["candidates"]
        yield {"candidates": [{"content": candidate["content"]}], "modelVersion": model}
        if not reply.cut:
            yield whole | {"candidates": [{"finishReason": candidate["finishReason"]}]}

    def failure(self, failure):
        daily = {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}
        too_long = "The input token count (9) exceeds the maximum number of tokens allowed (8)."
        status, kind, message, details = {
            "rate_limit": (429, "RESOURCE_EXHAUSTED", "Too many requests.", []),
            "overloaded": (503, "UNAVAILABLE", "The model is overloaded.", []),
            "no_credit": (429, "RESOURCE_EXHAUSTED", "Quota exceeded, limit: 0", [daily]),
            "daily_quota": (429, "RESOURCE_EXHAUSTED", "limit: 20. Please retry in 9s.", [daily]),
            "overflow": (400, "INVALID_ARGUMENT", too_long, []),
            "bad_key": (400, "INVALID_ARGUMENT", "Bad key.", [{"reason": "API_KEY_INVALID"}]),
            "unknown_model": (404, "NOT_FOUND", "The model is not found.", []),
            "rejected": (400, "INVALID_ARGUMENT", "The request is not valid.", []),
        }[failure.kind]
        error = {"code": status, "message": message, "status": kind, "details": details}
        return status, {"error": error}
