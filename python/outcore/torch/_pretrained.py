"""Builds a model of Transformers on weights that stay in their files."""

from __future__ import annotations

import copy
import json
import os
from typing import Any

import torch

from .._errors import InputError
from ._files import open_safetensors
from ._recorder import Recorder

HUB_KEYWORDS = "cache_dir force_download local_files_only proxies revision subfolder token".split()
# They place or pack the weights in ways of their own.
REFUSED_KEYWORDS = "device_map max_memory offload_folder quantization_config gguf_file".split()


def build(
    recorder: Recorder, model_class: Any, name: str, args: Any, keywords: dict[str, Any]
) -> Any:
    import transformers

    if keywords.get("device_map") == "cpu":
        del keywords["device_map"]
    for keyword in REFUSED_KEYWORDS:
        if keywords.get(keyword) is not None:
            raise InputError(f"{keyword} does not go with outcore, which places the weights itself")
    hub = {key: keywords.pop(key) for key in HUB_KEYWORDS if key in keywords}

    def find(file: str) -> Any:
        return transformers.utils.cached_file(
            name, file, **hub, _raise_exceptions_for_missing_entries=False
        )

    config = keywords.pop("config", None)
    if not isinstance(config, transformers.PreTrainedConfig):
        # As in the class's own method, a keyword that the configuration knows overrides it.
        kept = {
            key: keywords.pop(key)
            for key in ("dtype", "torch_dtype", "trust_remote_code")
            if key in keywords
        }
        config_class = getattr(model_class, "config_class", None) or transformers.AutoConfig
        trust = (
            {"trust_remote_code": kept["trust_remote_code"]} if "trust_remote_code" in kept else {}
        )
        config, keywords = config_class.from_pretrained(
            config or name, return_unused_kwargs=True, **hub, **trust, **keywords
        )
        keywords = {key: value for key, value in keywords.items() if key != "name_or_path"} | kept
    if getattr(config, "quantization_config", None):
        raise InputError(f"{name}: its weights are quantised, and only plain ones can be offloaded")
    if not issubclass(model_class, transformers.PreTrainedModel):
        # An automatic class takes no weights without a name, so it is only asked for its choice.
        trust = {key: keywords.pop(key) for key in keywords.keys() & {"trust_remote_code"}}
        with torch.device("meta"):
            skeleton = model_class.from_config(copy.deepcopy(config), **trust)
        model_class = type(skeleton)
        config = config if isinstance(config, type(skeleton.config)) else config.get_text_config()
    weights = {}
    for path in weight_files(name, find, keywords.pop("variant", None)):
        weights.update(open_safetensors(recorder, path))
    if "generation_config" not in keywords and find("generation_config.json"):
        keywords["generation_config"] = transformers.GenerationConfig.from_pretrained(name, **hub)
    result = model_class.from_pretrained(None, *args, config=config, state_dict=weights, **keywords)
    model = result[0] if isinstance(result, tuple) else result
    model.name_or_path = model.config.name_or_path = name
    return result


def weight_files(name: str, find: Any, variant: str | None) -> list[str]:
    infix = f".{variant}" if variant else ""
    if single := find(f"model{infix}.safetensors"):
        return [single]
    index = find(f"model.safetensors.index{infix}.json")
    if not index:
        raise InputError(
            f"{name}: it has no model{infix}.safetensors, whole or in shards; load it as usual and "
            "call outcore.torch.offload, or save it again with save_pretrained"
        )
    try:
        with open(index, encoding="utf-8") as file:
            shards = sorted(set(json.load(file)["weight_map"].values()))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{index}: it has no weight_map that can be read: {error!r}") from None
    paths: list[Any] = [
        find(shard) if os.path.basename(shard) == shard else None for shard in shards
    ]
    if None in paths:
        raise InputError(
            f"{index}: it names the shard {shards[paths.index(None)]}, which is missing"
        )
    return paths
