"""A smoke test on a real llama.cpp server: a tiny model's replies must never crash or hang a run.

    micromamba create -p /tmp/llama -c conda-forge 'llama.cpp=*=cpu*'
    pip install numpy gguf huggingface_hub
    python -m tests.bench.small_model convert /tmp/small.gguf
    PATH=/tmp/llama/bin:$PATH python -m tests.bench.small_model run /tmp/small.gguf

The model is SmolLM2-135M-Instruct. It shows the plumbing, and nothing about skill. The server and
Duscode run in a network namespace that has only loopback.
"""

import collections
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
URL = "http://127.0.0.1:8080"
HUNG_SECONDS = 900
TENSORS = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "model.layers": "blk",
    "post_attention_layernorm": "ffn_norm",
    "input_layernorm": "attn_norm",
    "self_attn.o_proj": "attn_output",
    **{f"self_attn.{part}_proj": f"attn_{part}" for part in "qkv"},
    **{f"mlp.{part}_proj": f"ffn_{part}" for part in ("gate", "up", "down")},
}
# The model's own template drops tools. Without examples it never calls one.
TEMPLATE = """\
{%- for m in messages %}
{%- if m.role == 'system' %}<|im_start|>system
{{ m.content[:300] }}
Tools: {% for t in tools or [] %}{{ t.function.name }} {% endfor %}<|im_end|>
<|im_start|>user
Create x.txt that says one<|im_end|>
<|im_start|>assistant
<tool_call>{"name": "write_file", "arguments": {"path": "x.txt", "content": "one"}}</tool_call>\
<|im_end|>
<|im_start|>user
Wrote x.txt (1 lines).<|im_end|>
<|im_start|>assistant
Done.<|im_end|>
<|im_start|>user
Create y.txt that says two<|im_end|>
<|im_start|>assistant
<tool_call>{"name": "write_file", "arguments": {"path": "y.txt", "content": "two"}}</tool_call>\
<|im_end|>
<|im_start|>user
Wrote y.txt (1 lines).<|im_end|>
<|im_start|>assistant
Done.<|im_end|>
{% else %}<|im_start|>{{ 'assistant' if m.role == 'assistant' else 'user' }}
{{ m.content or '' }}
{%- for c in m.tool_calls or [] %}\
<tool_call>{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}\
</tool_call>{% endfor %}<|im_end|>
{% endif %}{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def convert(target):
    import gguf
    from huggingface_hub import hf_hub_download

    config, tokenizer = (
        json.loads(Path(hf_hub_download(MODEL, name)).read_text())
        for name in ("config.json", "tokenizer.json")
    )
    out = gguf.GGUFWriter(target, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    vocabulary = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in vocabulary]
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(vocabulary)
    out.add_token_types(kinds)
    out.add_token_merges(tokenizer["model"]["merges"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    for name, weights in tensors(hf_hub_download(MODEL, "model.safetensors"), config):
        out.add_tensor(name, weights)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def tensors(path, config):
    """Under llama.cpp's names, from bfloat16, with its order of the rotary dimensions."""
    import numpy

    content = Path(path).read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    index = json.loads(content[8:start])
    index.pop("__metadata__", None)
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    for name, facts in index.items():
        first, last = (start + offset for offset in facts["data_offsets"])
        bits = numpy.frombuffer(content[first:last], "<u2").astype("<u4") << 16
        weights = bits.view("<f4").reshape(facts["shape"])
        for theirs, ours in TENSORS.items():
            name = name.replace(theirs, ours)
        if count := heads.get(name.split(".")[-2]):
            split = weights.reshape(count, 2, -1, weights.shape[1])
            weights = split.swapaxes(1, 2).reshape(weights.shape)
        yield name, numpy.ascontiguousarray(weights)


@contextlib.contextmanager
def serving(model, folder):
    from tests.support.story import until

    def is_up():
        assert server.poll() is None, (folder / "server.log").read_text()[-2000:]
        with contextlib.suppress(OSError):
            return urllib.request.urlopen(f"{URL}/health").status == 200

    command = [
        "nice",
        "-n",
        "3",
        "llama-server",
        "--model",
        model,
        "--offline",
        "--host",
        "127.0.0.1",
    ]
    command += ["--threads", "1", "--parallel", "1", "--ctx-size", "1024", "--temp", "0.3"]
    command += ["--logit-bias", "2+4"]  # Towards the end of a reply, or it rambles for minutes.
    command += ["--seed", "1", "--jinja", "--chat-template", TEMPLATE]
    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            until(is_up, "llama-server")
            yield
        finally:
            server.kill()


def smoke(model):
    from tests.support.story import Story, statuses, track

    with (
        tempfile.TemporaryDirectory() as folder,
        serving(model, Path(folder)),
        Story(Path(folder, "story")) as story,
    ):
        local = {"baseUrl": f"{URL}/v1", "prices": {"small": {"input": 0, "output": 0}}}
        story.settings(providers={"local": local}, models={"standard": "local:small"})
        story.settings(checks={"test": "true"}, workers={"maxMinutes": 0.5})
        plan = story.plan(track("b", False, builds="Create b.txt that says hello"))
        for words in (["Create a.txt that says hello"], ["--plan", plan]):
            began = time.monotonic()
            running = story.spawn("run", *words, "--mode", "auto", "--json")
            running.process.wait(HUNG_SECONDS)
            result = running.result(None)
            report = result.json
            assert result.code in (0, 3), result.err
            assert "Traceback" not in story.kernel_log(), story.kernel_log()
            cards = [f"{card['kind']}: {card['question'][:120]}" for card in report["cards"]]
            seconds = time.monotonic() - began
            print(f"exit {result.code} in {seconds:.0f} s: {statuses(report)} {cards}", flush=True)
        lines = (
            json.loads(line)
            for path in story.places.state.rglob("*.jsonl")
            if "transcripts" in path.parts
            for line in path.read_text().splitlines()
        )
        seen = collections.Counter(
            "failed" if line.get("failed") else line["type"] for line in lines
        )
        assert seen["answered"]
        print(
            f"{seen['answered']} replies, {seen['returned']} calls made, {seen['failed']} calls "
            f"refused, {seen['reminded']} reminders"
        )


def main(verb, path):
    if verb == "convert":
        convert(path)
    elif verb == "isolated":
        smoke(path)
    else:
        isolated = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
        os.execvp("bwrap", [*isolated, sys.executable, "-m", __spec__.name, "isolated", path])


if __name__ == "__main__":
    main(*sys.argv[1:])
