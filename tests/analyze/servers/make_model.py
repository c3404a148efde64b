"""make_model.py FOLDER: downloads DistilGPT2, and writes it there as model.gguf for llama.cpp."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

folder = Path(sys.argv[1])
for name in ("config.json", "model.safetensors", "tokenizer.json", "vocab.json", "merges.txt"):
    hf_hub_download("distilbert/distilgpt2", name, local_dir=folder)
config = json.loads((folder / "config.json").read_text())
vocabulary = json.loads((folder / "vocab.json").read_text())
end = config["eos_token_id"]

writer = gguf.GGUFWriter(folder / "draft.gguf", "gpt2")
writer.add_block_count(config["n_layer"])
writer.add_context_length(config["n_ctx"])
writer.add_embedding_length(config["n_embd"])
writer.add_feed_forward_length(4 * config["n_embd"])
writer.add_head_count(config["n_head"])
writer.add_layer_norm_eps(config["layer_norm_epsilon"])
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("gpt-2")
writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
kinds = gguf.TokenType
writer.add_token_types(
    [kinds.CONTROL if n == end else kinds.NORMAL for n in range(len(vocabulary))]
)
writer.add_token_merges((folder / "merges.txt").read_text().splitlines()[1:])
writer.add_bos_token_id(end)
writer.add_eos_token_id(end)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
for name, values in load_file(folder / "model.safetensors").items():
    if name.endswith((".attn.bias", ".attn.masked_bias")):
        continue
    # GPT-2 stores its linear layers transposed.
    tensor = values.T if ".c_" in name else values
    own_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
    writer.add_tensor(own_name, np.ascontiguousarray(tensor))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
(folder / "draft.gguf").rename(folder / "model.gguf")
