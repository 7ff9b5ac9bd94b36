"""Networks of a few thousand weights, made here, so that no test downloads a model."""

import pytest
import torch
import transformers

from tests.neural.tiny import tiny_tokenizer

SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 66,
    "pad_token_id": 1,
}


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory):
    """Gives the folder of an untrained network of a Hugging Face model type."""
    torch.set_num_threads(1)

    def folder_of(model_type, kind=transformers.AutoModel, **shape):
        folder = tmp_path_factory.mktemp(model_type)
        tokenizer = tiny_tokenizer()
        config = transformers.AutoConfig.for_model(
            model_type, vocab_size=tokenizer.get_vocab_size(), **SHAPE | shape
        )
        torch.manual_seed(0)
        kind.from_config(config).save_pretrained(folder)
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
        return str(folder)

    return folder_of
