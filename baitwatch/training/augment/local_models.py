"""Pretrained transformers that write or fill in text on this machine."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from baitwatch.errors import MissingExtraError

BATCH_ROWS = 32

Item = TypeVar("Item")

log = logging.getLogger(__name__)


def load_pretrained(name: str, masked: bool = False) -> tuple[Any, Any]:
    """A tokenizer and its model, by preset, Hugging Face name or folder; on any GPU."""
    import torch
    import transformers

    from baitwatch.training.neural.pretrained import full_name

    name = full_name(name)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if masked:
            kind = transformers.AutoModelForMaskedLM
        elif config.is_encoder_decoder:
            kind = transformers.AutoModelForSeq2SeqLM
        else:
            kind = transformers.AutoModelForCausalLM
        gpu = torch.cuda.is_available()
        model = kind.from_pretrained(name, dtype="auto" if gpu else torch.float32)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise MissingExtraError(
            f"cannot load {name}: run hf download {name}, or set model to a folder ({cause})"
        ) from None
    return tokenizer, model.to("cuda" if gpu else "cpu").eval()


def batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), BATCH_ROWS):
        yield items[start : start + BATCH_ROWS]
        log.info("%d of %d texts", min(start + BATCH_ROWS, len(items)), len(items))


def continue_texts(
    tokenizer: Any, model: Any, prompts: Sequence[str], **generation: object
) -> list[str]:
    """What the model writes after each prompt. A chat model gets the prompt as a user's turn."""
    chat = bool(tokenizer.chat_template)
    if chat:
        turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
        prompts = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    tokenizer.padding_side = "right" if model.config.is_encoder_decoder else "left"
    answers: dict[int, str] = {}
    for places in batches(sorted(range(len(prompts)), key=lambda place: len(prompts[place]))):
        inputs = tokenizer(
            [prompts[place] for place in places],
            padding=True,
            add_special_tokens=not chat,
            return_token_type_ids=False,
            return_tensors="pt",
        ).to(model.device)
        written = model.generate(**inputs, pad_token_id=tokenizer.pad_token_id, **generation)
        if not model.config.is_encoder_decoder:
            written = written[:, inputs["input_ids"].shape[1] :]
        texts = tokenizer.batch_decode(written, skip_special_tokens=True)
        answers.update(zip(places, texts, strict=True))
    return [answers[place].strip() for place in range(len(prompts))]
