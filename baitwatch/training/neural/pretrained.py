"""Loads a pretrained encoder or decoder, by preset, Hugging Face name or folder."""

from pathlib import Path
from typing import Any

import transformers
from tokenizers import Tokenizer

from baitwatch.errors import ModelError

PRESETS = {
    "minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "xlm-r": "FacebookAI/xlm-roberta-base",
    "xlm-r-large": "FacebookAI/xlm-roberta-large",
    "mbert": "google-bert/bert-base-multilingual-cased",
    "hebert": "avichr/heBERT",
    "alephbertgimel": "dicta-il/alephbertgimmel-base",
    "dictabert": "dicta-il/dictabert",
    "robertuito": "pysentimiento/robertuito-base-uncased",
    "llama-3.2-3b": "meta-llama/Llama-3.2-3B",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}


def full_name(name: str) -> str:
    return name if Path(name).is_dir() else PRESETS.get(name.lower(), name)


def load_tokenizer(name: str) -> Tokenizer:
    tokenizer = getattr(_load(transformers.AutoTokenizer, name), "backend_tokenizer", None)
    if tokenizer is None:
        raise ModelError(f"{name} has no tokenizer.json, which a model needs to run without torch")
    return tokenizer


def load_encoder(name: str, **settings: Any) -> Any:
    return _load(transformers.AutoModel, name, **{"dtype": "float32"} | settings)


def load_word_filler(name: str) -> Any:
    return _load(transformers.AutoModelForMaskedLM, name, dtype="float32")


def _load(kind: Any, name: str, **settings: Any) -> Any:
    # It would report, at length, the pretraining head that a classifier has no use for.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(full_name(name), trust_remote_code=False, **settings)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"cannot load {full_name(name)}: give a folder, a Hugging Face model that you have "
            f"access to, or one of {', '.join(PRESETS)} ({str(error).splitlines()[0]})"
        ) from None
